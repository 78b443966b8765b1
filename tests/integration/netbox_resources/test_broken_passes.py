"""A pass that is killed, loses a reply or overlaps another leaves nothing that the next does not put right."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count

import pytest

from tests.support.netbox import KINDS
from tests.support.netbox_resources import AMOUNT, FAMILY
from tests.support.proxy import Proxy


class Breaker:
    """Proxies for both servers that break one write, counting from 1. After a kill, no request gets through."""

    def __init__(self, nth, *, kill):
        self.left, self.kill = nth, kill

    def __call__(self, request):
        if self.left <= 0:
            return 401 if self.kill else None
        self.left -= request.is_write and not request.path.endswith("/events")
        return "lose" if self.left == 0 else None


@contextmanager
def through(desk, **hooks):
    """The arguments for a run whose requests pass these hooks."""
    with Proxy(desk.cluster, **hooks) as kube, Proxy(desk.netbox, **hooks) as netbox:
        yield {"kubeconfig": desk.account | {"clusters": kube.kubeconfig["clusters"]}, "netbox_url": netbox.url}


def expire_leases(desk):
    desk.cluster.delete(f"/apis/coordination.k8s.io/v1/namespaces/{desk.namespace}/leases")


def break_pass(desk, kind, nth, *, kill, **args):
    """Whether the pass got as far as that write."""
    breaker = Breaker(nth, kill=kill)
    with through(desk, before=breaker) as route:
        desk.run(**route, kinds=[FAMILY[kind].claim.name], **args)
    expire_leases(desk)
    return breaker.left <= 0


@pytest.mark.parametrize(("kind", "kill"), [("address", True), ("prefix", False), ("range", True)])
def test_a_new_claim_survives_a_break_at_every_write(desk, kind, kill):
    """Claim n has a pass of its own that breaks at write n. One pass then has to finish them all."""
    parent = desk.parent()
    for last in count(1):
        desk.create(FAMILY[kind].claim, f"c{last}", AMOUNT[kind] | {"parentPrefix": parent}, labels={"n": str(last)})
        if not break_pass(desk, kind, last, kill=kill, label_selector=f"n={last}"):
            break
    shown = desk.values(kind)
    desk.ok()
    values = desk.values(kind)
    assert values == desk.stored(kind, parent) and shown.items() <= values.items()
    assert len(set(values.values())) == last > 8
    assert not any("berth.infra/allocating" in claim["metadata"].get("finalizers", ()) for claim in desk.all(kind))


@pytest.mark.parametrize(("kind", "writes"), [("address", 2), ("range", 4)])
def test_a_release_survives_a_kill_at_every_write(desk, kind, writes):
    parent, numbers = desk.parent(), range(1, writes + 1)
    for nth in numbers:
        desk.create(FAMILY[kind].claim, f"c{nth}", AMOUNT[kind] | {"parentPrefix": parent}, labels={"n": str(nth)})
    desk.ok(label_selector="n")
    for nth in numbers:
        desk.delete(kind, f"c{nth}")
        assert break_pass(desk, kind, nth, kill=True, label_selector=f"n={nth}")
    desk.ok()
    assert (desk.all(kind), desk.all(kind, "child"), desk.records(kind, parent)) == ([], [], [])


@pytest.mark.parametrize("kind", KINDS)
def test_a_claim_deleted_between_its_record_and_its_child_leaves_nothing(desk, kind):
    parent = desk.parent()
    desk.add(kind, "a", parent)
    assert break_pass(desk, kind, 3, kill=True)  # After the finalizer, the Lease and the record.
    assert len(desk.records(kind, parent)) == 1 and desk.child(kind, "a") is None
    desk.delete(kind, "a")
    desk.ok()
    assert (desk.all(kind), desk.records(kind, parent)) == ([], [])


def test_a_stalled_pass_takes_back_what_it_made_for_a_claim_that_has_gone(desk):
    parent = desk.parent()
    desk.add("address", "a", parent)

    def overtake(request):
        if request.path.endswith("/available-ips/") and request.is_write:
            desk.delete("address", "a")
            desk.ok()
            assert desk.claim("address", "a") is None
        return 403 if request.method == "POST" and request.path.endswith("/ipaddresses") else None

    with through(desk, before=overtake) as route:
        desk.run(**route)
    assert desk.records("address", parent) == []


def test_a_stalled_release_spares_the_record_of_a_successor(desk):
    parent, turns, made = desk.parent(), count(), []
    desk.add("address", "a", parent)
    desk.ok()
    desk.delete("address", "a")

    def overtake(request):
        if request.path.endswith("/ip-addresses/") and next(turns) == 0:
            desk.ok()
            desk.add("address", "a", parent)
            desk.ok()
            made.extend(desk.records("address", parent))

    with through(desk, before=overtake) as route:
        desk.ok(**route)
    assert desk.records("address", parent) == made != []


def test_overlapping_passes_give_each_claim_one_value(desk):
    parents = {kind: desk.parent() for kind in KINDS}
    for kind, parent in parents.items():
        for name in "abc":
            desk.add(kind, name, parent)
    with ThreadPoolExecutor(2) as pool:  # With a Lease namespace each, so that nothing makes them take turns.
        list(pool.map(lambda name: desk.ok(netbox_operator_namespace=name), [desk.namespace, "missing"]))
    for kind, parent in parents.items():
        assert desk.values(kind) == desk.stored(kind, parent) and len(set(desk.values(kind).values())) == 3
