"""netbox-operator itself and Berth take over from each other. BERTH_PEER_NETBOX_OPERATOR names its binary.

With BERTH_PEER_TIMING set, run with -s to see how long each side takes over 200 claims.
"""

import os
import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from ipaddress import ip_network
from itertools import islice
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.lab.processes import Server, flags
from tests.support import eventually
from tests.support.netbox import KINDS
from tests.support.netbox_resources import FAMILY, Desk, is_ready
from tests.support.reconcile import hold_lease

BINARY = os.environ.get("BERTH_PEER_NETBOX_OPERATOR")
pytestmark = [
    pytest.mark.skipif(not BINARY, reason="BERTH_PEER_NETBOX_OPERATOR does not name netbox-operator"),
    pytest.mark.timeout(4000),
]

COUNTS = {"address": 30, "prefix": 10, "range": 10}
PATIENCE = 900


@pytest.fixture(scope="module")
def cluster(lab, upstream_crds):
    with lab.scratch_cluster(controllers=False) as cluster:
        cluster.install_crds(upstream_crds / "netbox-operator")
        yield cluster


@pytest.fixture
def desk(cluster, netbox, network, unique):
    cluster.post("/api/v1/namespaces", {"metadata": {"name": unique}})
    desk = Desk(cluster, netbox, network, unique)
    desk.direct.named("tenancy/tenants/")  # The operator allocates nothing on a NetBox with no tenant.
    yield desk
    for family in FAMILY.values():  # The next test's operator serves every namespace.
        for kind in (family.claim, family.child):
            cluster.delete(kind.path(unique))
    cluster.remove_namespace(unique)


@contextmanager
def operator(desk):
    """It listens on nothing. Its leader election needs a pod, so it is off."""
    env = {
        "KUBECONFIG": str(desk.cluster.lab_kubeconfig),
        "NETBOX_HOST": urlsplit(desk.netbox.url).netloc,
        "AUTH_TOKEN": desk.netbox.token,
        "HTTPS_ENABLE": "false",
        "POD_NAMESPACE": desk.namespace,
    }
    options = flags({"metrics-bind-address": "0", "health-probe-bind-address": "0"})
    server = Server(desk.cluster.folder, f"operator-{secrets.token_hex(3)}").start([BINARY, *options], env=env)
    try:
        server.wait_until(lambda: server.log.read_text().count("Starting workers") >= 6)
        yield
    finally:
        server.stop()


def new_parents(desk, count):
    blocks = islice(ip_network(desk.direct.network(22)).subnets(new_prefix=27), count)
    return [row["prefix"] for row in desk.netbox.post("ipam/prefixes/", [{"prefix": str(block)} for block in blocks])]


def add_claims(desk, sharing):
    """The operator serves one parent's claims seconds apart, and its ranges a minute apart once two collide."""
    parents = {kind: new_parents(desk, count // sharing) for kind, count in COUNTS.items()}
    for kind, count in COUNTS.items():
        for number in range(count):
            desk.add(kind, f"c{number}", parents[kind][number // sharing], description="first")
    return parents


def held(desk, parents):
    """What the claims show, which must be what NetBox holds, and the records' ids."""
    values = {kind: desk.values(kind) for kind in KINDS}
    for kind in KINDS:
        assert desk.stored(kind, str(ip_network(parents[kind][0]).supernet(new_prefix=22))) == values[kind]
    return values, {kind: [child["status"]["id"] for child in desk.all(kind, "child")] for kind in KINDS}


def edit_all(desk):
    for kind, count in COUNTS.items():
        for number in range(count):
            desk.edit(kind, f"c{number}", description="second")


def is_edited(desk):
    children = [child for kind in KINDS for child in desk.all(kind, "child")]
    return all(is_ready(child) and child["status"]["conditions"][0]["observedGeneration"] == 2 for child in children)


def are_released(desk, parents):
    return not any(desk.child(kind, "c0") or "c0" in desk.stored(kind, parents[kind][0]) for kind in KINDS)


def test_berth_carries_on_from_the_operator(desk):
    parents = add_claims(desk, sharing=1)
    with operator(desk):
        for kind, count in COUNTS.items():
            desk.until_ready(kind, count, PATIENCE)
    before = held(desk, parents)
    with desk.writing_nothing():
        assert not desk.ok()["changed"]
    edit_all(desk)
    desk.ok()
    assert is_edited(desk) and held(desk, parents) == before
    for kind in KINDS:
        desk.delete(kind, "c0")
    desk.ok()
    assert are_released(desk, parents)


def test_the_operator_carries_on_from_berth(desk):
    parents = add_claims(desk, sharing=2)
    desk.edit("address", "c1", preserveInNetbox=True)
    desk.ok()
    before = held(desk, parents)
    assert {kind: len(values) for kind, values in before[0].items()} == COUNTS
    edit_all(desk)
    with operator(desk):
        eventually(lambda: is_edited(desk), PATIENCE, interval=1)
        assert held(desk, parents) == before
        for kind in KINDS:
            desk.delete(kind, "c0")
        desk.delete("address", "c1")
        eventually(lambda: are_released(desk, parents) and not desk.child("address", "c1"), PATIENCE, interval=1)
        desk.add("address", "c1", parents["address"][0])
        assert eventually(lambda: desk.values("address").get("c1"), PATIENCE) == before[0]["address"]["c1"]


def test_berth_leaves_the_kinds_to_the_operator_while_its_leader_lease_is_live(desk):
    lease = hold_lease(desk.cluster, desk.namespace, "9a39d07a.netbox.dev")
    try:
        desk.add("address", "a", desk.parent())
        with desk.writing_nothing():
            skipped = desk.ok()["skipped_kinds"]
        assert [entry["reason"] for entry in skipped] == ["OriginalRunning"] * 6
        assert b"9a39d07a.netbox.dev" in Path(BINARY).read_bytes()
    finally:
        desk.cluster.delete(lease)
    desk.ok()
    assert list(desk.values("address")) == ["a"]


def test_the_operator_and_direct_claims_share_a_prefix(desk):
    parent, lock = desk.parent(), {"namespace": desk.namespace, "kubeconfig": desk.account, "timeout": PATIENCE}

    def claim(name):
        return desk.direct.ok("address", name=name, parent_prefix=parent, lock=lock)["address"]

    names = [f"direct{number}" for number in range(10)]
    with operator(desk), ThreadPoolExecutor(2) as pool:
        for number in range(10):
            desk.add("address", f"c{number}", parent)
        direct = dict(zip(names, pool.map(claim, names), strict=True))
        desk.until_ready("address", 10, PATIENCE)
    reported = direct | desk.values("address")
    assert reported == desk.stored("address", parent) and len(set(reported.values())) == 20


@pytest.mark.skipif(not os.environ.get("BERTH_PEER_TIMING"), reason="BERTH_PEER_TIMING is not set")
@pytest.mark.parametrize("side", ["berth", "operator"])
@pytest.mark.parametrize("parents", [200, 1])
def test_time_200_claims(desk, side, parents):
    """With a parent for each claim, the operator never waits for a Lease."""
    whole = ip_network(desk.direct.network(22))
    blocks = islice(whole.subnets(new_prefix=30), parents) if parents > 1 else [whole]
    rows = desk.netbox.post("ipam/prefixes/", [{"prefix": str(block)} for block in blocks])
    for number in range(200):
        desk.add("address", f"c{number}", rows[number % parents]["prefix"])
    started = time.monotonic()
    if side == "berth":
        desk.ok()
    else:
        with operator(desk):
            started = time.monotonic()
            eventually(lambda: len(desk.values("address")) == 200, 3600, interval=1)
    print(f"\n{side}: 200 claims on {parents} parent(s) in {time.monotonic() - started:.1f} s")
    assert len(set(desk.values("address").values())) == 200
