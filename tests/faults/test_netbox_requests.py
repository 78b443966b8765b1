"""Every request of a claim and of a release is broken in turn, in every way."""

from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_network

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.http import retry
from tests.support.netbox import HASH, KINDS, KINDS_BY_RELEASE, claims_fixture  # noqa: F401
from tests.support.netbox_runs import extent
from tests.support.proxy import Proxy

FAULTS = ("cut", "lose", 429, 500, 409)


@pytest.fixture(autouse=True)
def _no_pause_before_a_retry(monkeypatch):
    monkeypatch.setattr(retry, "back_off", lambda attempt: 0)


def shape(request):
    """What tells a run's requests apart. Some are sent side by side, so their order is not fixed."""
    path = "/".join(part for part in request.path.split("/") if not part.isdigit())
    return request.method, path, tuple(sorted(request.query)), isinstance(request.body, list)


def every_fault(requests):
    """A write meets each fault in a run of its own. A read is retried, so it meets all in one: the last ends it."""
    # A list gets a second page if another test deletes a row between NetBox's count and its read.
    requests = [request for request in requests if "id__gt" not in request.query]
    shapes = [shape(request) for request in requests]
    for index, request in enumerate(requests):
        for faults in ([how] for how in FAULTS) if request.is_write else [FAULTS]:
            yield shapes[index], shapes[:index].count(shapes[index]), faults


class Trial:
    """One claim in a parent of its own."""

    def __init__(self, claims, kind):
        self.claims, self.kind, self.parent = claims, kind, claims.parent(27)
        self.args = {"parent_prefix": self.parent, "part_of": "acme", "name": f"n{int(ip_network(self.parent)[0])}"}

    def run(self, state, fault=None):
        with Proxy(self.claims.netbox) as proxy:
            if fault:
                target, skipped, faults = fault
                for number, how in enumerate(faults, start=skipped + 1):
                    proxy.fail(number, how, when=lambda request: shape(request) == target)
            result = self.claims.run(self.kind, state=state, netbox_url=proxy.url, **self.args)
            assert proxy.pending == 0, fault
            return result, proxy.requests

    def state(self):
        """NetBox's records, without what differs between trials."""
        origin, name = int(ip_network(self.parent)[0]), self.args["name"]
        return [
            (
                [end - origin for end in extent(self.kind, record)],
                record["status"]["value"],
                f"{record['description']} {record['comments']}".replace(name, "NAME"),
                len(record["custom_fields"][HASH]),
            )
            for record in self.claims.records(self.kind, self.parent)
        ]


@pytest.mark.parametrize("kind", KINDS_BY_RELEASE)
def test_after_any_fault_the_next_run_ends_as_an_undisturbed_one(claims, kind):
    undisturbed = Trial(claims, kind)
    claim_faults = list(every_fault(undisturbed.run("present")[1]))
    expected = undisturbed.state()
    release_faults = list(every_fault(undisturbed.run("absent")[1]))
    assert len(expected) == 1 and len(claim_faults) >= len(release_faults) == (12 if kind == "prefix" else 9)

    def attempt(index):
        trial, fault = Trial(claims, kind), claim_faults[index]
        broken, clean = trial.run("present", fault)[0], trial.run("present")[0]
        assert clean["status"] == "ready" and trial.state() == expected, (fault, clean)
        assert broken["status"] == "ready" or len(fault[2]) > 1, (fault, broken)
        assert broken["status"] == "failed" or (broken["id"], broken["changed"]) == (clean["id"], True), fault
        for fault in release_faults[index : index + 1]:
            broken = trial.run("absent", fault)[0]
            assert broken["status"] == "failed" or trial.state() == [], fault
            assert trial.run("absent")[0]["status"] == "absent" and trial.state() == [], fault

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(attempt, range(len(claim_faults))))
