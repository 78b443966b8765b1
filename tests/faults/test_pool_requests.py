"""Each request of a run fails in turn. After the next clean run the cluster is as an undisturbed run leaves it."""

import pytest

from tests.support.pool_runs import arm, state
from tests.support.pools import ok, pool_account, yard  # noqa: F401
from tests.support.proxy import Proxy

CLAIM = [lambda site: site.claim("a"), lambda site: site.claim("a", state="absent", pool=None)]
POOL = [
    lambda site: site.pool("spare"),
    lambda site: site.pool("spare", gateway=None),
    lambda site: site.pool("spare", state="absent"),
]


def answer(result):
    return [result.get(key) for key in ("status", "address", "counts")]


@pytest.mark.parametrize("how", ["cut", "lose", 409, 429, 500, "die"])
@pytest.mark.parametrize("life", [CLAIM, POOL], ids=["claim", "pool"])
def test_a_fault_at_any_request_is_healed(yard, life, how):  # noqa: F811
    ok(yard.pool())
    ok(yard.claim("bystander"))
    with Proxy(yard.cluster) as proxy:
        site, expected = yard.through(proxy), []
        for run in life:
            proxy.clear()
            told = answer(ok(run(site)))
            # A pool's reads are those of a claim, so only its writes are broken.
            points = [n for n, request in enumerate(proxy.requests, 1) if life is CLAIM or request.is_write]
            expected.append((told, state(yard), points))
        for turn in range(max(len(points) for _, _, points in expected)):
            for run, (told, undisturbed, points) in zip(life, expected, strict=True):
                nth = points[min(turn, len(points) - 1)]
                arm(proxy, nth, how)
                result = run(site)
                struck = proxy.requests[nth - 1]
                where = f"{how} at {struck.method} {struck.path}"
                assert struck.fault, where
                if how == "die" or (how == 409 and not struck.is_write):
                    assert result.get("failed") or answer(result) == told, where
                else:
                    assert (answer(result), result["changed"]) == (told, True), where
                assert answer(run(yard)) == told, where
                assert state(yard) == undisturbed, where


def test_a_server_that_keeps_failing_fails_the_claim_and_is_not_taken_for_absent(yard):  # noqa: F811
    ok(yard.pool())
    with Proxy(yard.cluster, lambda request: 500 if request.method in ("POST", "DELETE") else None) as proxy:
        failed = yard.through(proxy).claim("a")
        assert (failed["reason"], failed["changed"], len(proxy.writes)) == ("ServerError", False, 5)
        ok(yard.claim("a"))
        proxy.before = lambda _: 503
        assert yard.through(proxy).claim("a", state="absent")["status"] == "failed"
