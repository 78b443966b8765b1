"""One round for the claim "web". Each row: its options, what the cluster has (oldest first), the writes and outcome.

The pool hands out 10.0.0.1 to 10.0.0.3. To "protect" an object is to add its finalizer.
"""

import pytest

from tests.support.pool_plans import (
    address,
    claim,
    cluster,
    load_balancer,
    pool,
    running_provider,
    serve_claims,
    served,
    without_definition_of_addresses,
    without_right_to_list_services,
)

A, B, C = "10.0.0.1", "10.0.0.2", "10.0.0.3"
POOL, PAUSED, PROVIDER = pool(), pool(paused=True), running_provider()
FULL = [pool(addresses=[A]), *served(A, "db")]
PENDING, RIVAL = [claim(), address(A, state="pending")], [claim("db"), address(A, "db", "pending")]
RECONCILE, ABSENT = {"by_reconcile": True}, {"state": "absent"}


def table(rows):
    return pytest.mark.parametrize(("options", "in_cluster", "decision"), rows.values(), ids=list(rows))


def proposes(ip):
    return f"create claim web; propose {ip} for web; look again"


ALLOCATION = {
    "the lowest address, not yet reported": ({}, [POOL], proposes(A)),
    "a gap is filled": ({}, [POOL, *served(A, "db"), *served(C, "api")], proposes(B)),
    "a pending address is taken": ({}, [POOL, *RIVAL], proposes(B)),
    "a reserved address is taken": ({}, [POOL, address(A, "db", "reserved")], proposes(B)),
    "a terminating address is taken": ({}, [POOL, address(A, "db", "let go", deleted=5, blocked=True)], proposes(B)),
    "another pool's address is not": ({}, [POOL, address(A, "db", "reserved", pool="other")], proposes(A)),
    "a block of a prefix pool": (
        {},
        [pool(prefixes=["fd00::/62"]), address("fd00::/64", "db", "reserved")],
        proposes("fd00:0:0:1::"),
    ),
    "a given address": ({"address": C}, [POOL], proposes(C)),
    "a given address in use": ({"address": A}, [POOL, *served(A, "db")], "failed AddressInUse"),
    "a given address out of range": ({"address": "10.0.0.9"}, [POOL], "failed AddressOutOfRange"),
    "a full pool leaves no object": ({}, FULL, "failed PoolExhausted"),
    "no pool": ({}, [], "waiting PoolNotFound"),
    "a paused pool": ({}, [PAUSED], "waiting PoolPaused"),
    "a pool that is being deleted": ({}, [pool(deleted=5)], "waiting PoolTerminating"),
    "a pool that was broken by hand": ({}, [pool(stored={"addresses": ["x"]})], "failed PoolInvalid"),
    "a paused claim": ({}, [POOL, claim(paused=True)], "waiting ClaimPaused"),
    "its Cluster": ({"cluster_name": "c"}, [POOL, cluster("c")], proposes(A)),
    "its Cluster is missing": ({"cluster_name": "c"}, [POOL], "waiting ClusterNotFound"),
    "its Cluster is paused": ({"cluster_name": "c"}, [POOL, cluster("c", paused=True)], "waiting ClusterPaused"),
    "the provider allocates": ({}, [POOL, PROVIDER], "create claim web; waiting ProviderRunning"),
    "the provider takes no requests": ({"address": A}, [POOL, PROVIDER], "failed RequestUnsupported"),
    "a Machine's claim": (
        RECONCILE,
        [POOL, claim(machine=True, protected=False)],
        f"protect claim web; propose {A} for web; look again",
    ),
    "a Machine's claim with a request": (
        RECONCILE,
        [POOL, claim(machine=True, asks=C)],
        f"propose {C} for web; look again",
    ),
    "a Machine's claim is told of a full pool": (
        RECONCILE,
        [*FULL, claim(machine=True)],
        "note PoolExhausted on web; failed PoolExhausted",
    ),
    "a Machine's claim is told of a missing pool": (
        RECONCILE,
        [claim(machine=True)],
        "note PoolNotReady on web; waiting PoolNotFound",
    ),
    "a paused claim is told nothing": (RECONCILE, [POOL, claim(machine=True, paused=True)], "waiting ClaimPaused"),
}

CONFIRMATION = {
    "the sole holder": ({}, [POOL, *PENDING], f"confirm address web; bind web; ready {A}"),
    "not in a paused pool": ({}, [PAUSED, *PENDING], "waiting PoolPaused"),
    "not beside the provider": ({}, [POOL, PROVIDER, *PENDING], "waiting ProviderRunning"),
    "the pool has shrunk": ({}, [pool(addresses=[B]), *PENDING], "delete address web; look again"),
    "the pool is being deleted": ({}, [pool(deleted=5), *PENDING], "delete address web; look again"),
    "another address is asked for now": (
        {"address": B},
        [POOL, claim(asks=B), address(A, state="pending")],
        "delete address web; look again",
    ),
    "it is being deleted": (
        {},
        [POOL, claim(), address(A, state="pending", deleted=5, blocked=True)],
        "waiting Terminating",
    ),
    "the older wins, but only a new list confirms it": ({}, [POOL, *PENDING, *RIVAL], "delete address db; look again"),
    "the newer loses": ({}, [POOL, *RIVAL, *PENDING], "delete address web; look again"),
    "a confirmed rival wins, though newer": ({}, [POOL, *PENDING, *served(A, "db")], "delete address web; look again"),
    "a reservation wins, though newer": (
        {},
        [POOL, *PENDING, address(A, "db", "reserved")],
        "delete address web; look again",
    ),
    "a bound claim keeps its address": ({}, [POOL, *RIVAL, *served(A)], f"delete address db; ready {A}"),
    "a reservation is not adopted beside a pending rival": (
        {},
        [POOL, *RIVAL, address(A, state="reserved")],
        "delete address db; look again",
    ),
    "two confirmed holders both stay": ({}, [POOL, *served(A), *served(A, "db")], "failed DuplicateAddress"),
}

KEEPING = {
    "nothing to do": ({}, [POOL, *served(B)], f"ready {B}"),
    "the pool is gone": ({}, served(A), f"ready {A}"),
    "the pool is paused": ({}, [PAUSED, *served(A)], f"ready {A}"),
    "the pool has shrunk": ({}, [pool(addresses=[B]), *served(A)], f"ready {A}"),
    "the provider runs": ({}, [POOL, PROVIDER, *served(A)], f"ready {A}"),
    "a new label": ({"labels": {"a": "b"}}, [POOL, *served(A)], f"mark claim web; ready {A}"),
    "pinned to the address that it has": ({"address": A}, [POOL, *served(A)], f"ready {A}"),
    "another address": ({"address": B}, [POOL, *served(A)], "failed ClaimChanged"),
    "another pool": ({"pool": "other"}, [POOL, *served(A)], "failed ClaimChanged"),
    "another Cluster": ({"cluster_name": "c"}, [POOL, cluster("c"), *served(A)], "failed ClaimChanged"),
    "another tenant's claim": ({}, [POOL, *served(A, part_of="globex")], "failed NotOwned"),
    "another tenant's claim, adopted": (
        {"adopt": True},
        [POOL, *served(A, part_of="globex")],
        f"mark claim web; adopt address web; ready {A}; warn: taken over",
    ),
    "a Machine's claim cannot be adopted": ({"adopt": True}, [POOL, *served(A, machine=True)], "failed NotOwned"),
}

REPAIRS = {
    "killed before proposing": ({}, [POOL, claim()], f"propose {A} for web; look again"),
    "killed before proposing, and now full": (
        {},
        [*FULL, claim()],
        "delete claim web; unprotect claim web; failed PoolExhausted",
    ),
    "killed before binding": ({}, [POOL, claim(), address(A)], f"bind web; ready {A}"),
    "killed while releasing": (
        {},
        [POOL, *served(A, deleted=5)],
        "unprotect address web; delete address web; look again",
    ),
    "a restore dropped the owners": (
        {},
        [POOL, claim(), address(B, state="restored")],
        f"adopt address web; bind web; ready {B}",
    ),
    "its address was removed by force": (
        {},
        [POOL, claim(bound=True), address(B, state="pending")],
        f"confirm address web; bind web; ready {B}; warn: new address",
    ),
    "its address was deleted, and is protected": ({}, [POOL, claim(bound=True), address(A, deleted=5)], f"ready {A}"),
    "a reservation of its name": (
        {},
        [POOL, address(C, state="reserved")],
        f"create claim web; adopt address web; bind web; ready {C}; warn: reservation adopted",
    ),
    "an orphan of its name": (
        {},
        [POOL, address(C, state="orphaned")],
        f"create claim web; adopt address web; bind web; ready {C}",
    ),
    "a proposal for an earlier claim of its name": (
        {},
        [POOL, claim(), address(A, state="pending for an earlier claim")],
        "delete address web; look again",
    ),
    "its name is taken in another pool": (
        {},
        [POOL, address(A, state="reserved", pool="other")],
        "failed AddressConflict",
    ),
    "an unreadable address of its name": ({}, [POOL, address("x", state="reserved")], "failed AddressInvalid"),
    "a proposal without a claim is swept": (
        {},
        [POOL, *served(A), address(B, "db", "pending")],
        f"delete address db; ready {A}",
    ),
    "a sweep may make room": (
        {},
        [pool(addresses=[A]), address(A, "db", "orphaned")],
        "unprotect address db; delete address db; look again",
    ),
    "an orphan in use is not swept": (
        {},
        [POOL, *served(A), address(B, "db", "orphaned"), load_balancer(B)],
        f"ready {A}",
    ),
    "a restored address awaits its claim": ({}, [POOL, *served(A), address(B, "db", "restored")], f"ready {A}"),
    "a paused pool is not swept": ({}, [PAUSED, *served(A), address(B, "db", "orphaned")], f"ready {A}"),
}

DISCARDS = "unprotect address web; delete address web"
RELEASES = f"delete claim web; {DISCARDS}; look again"
GRACE = pool(reuse_grace_period=60)
RELEASE = {
    "no claim": (ABSENT, [POOL], "absent"),
    "first the claim, then its address": (ABSENT, [POOL, *served(A)], RELEASES),
    "the claim goes once a list shows no address": (ABSENT, [POOL, claim(deleted=5)], "unprotect claim web; absent"),
    "only a list after the deletion counts": (ABSENT, [POOL, claim()], "delete claim web; look again"),
    "an unprotected claim must outlast its address": (
        ABSENT,
        [POOL, *served(A, protected=False)],
        f"protect claim web; {RELEASES}",
    ),
    "the pool is gone": (ABSENT, served(A), RELEASES),
    "its Cluster is gone": (ABSENT, [POOL, *served(A, cluster_name="c")], RELEASES),
    "a Machine's deleted claim": (RECONCILE, [POOL, *served(A, machine=True, deleted=5)], f"{DISCARDS}; look again"),
    "another tenant's claim stays": (ABSENT, [POOL, *served(A, part_of="globex")], "absent"),
    "a claim on another provider's pool": (ABSENT, [claim(provider="InfobloxIPPool")], "failed NotOwned"),
    "a paused pool": (ABSENT, [PAUSED, *served(A)], "waiting PoolPaused"),
    "a paused claim": (ABSENT, [POOL, *served(A, paused=True)], "waiting ClaimPaused"),
    "a paused Cluster": (
        ABSENT,
        [POOL, cluster("c", paused=True), *served(A, cluster_name="c")],
        "waiting ClusterPaused",
    ),
    "the provider releases": (ABSENT, [POOL, PROVIDER, *served(A)], "delete claim web; waiting ProviderRunning"),
    "a LoadBalancer uses it": (ABSENT, [POOL, *served(A), load_balancer(A)], "failed InUse"),
    "a LoadBalancer uses it, forced": (ABSENT | {"force": True}, [POOL, *served(A), load_balancer(A)], RELEASES),
    "that LoadBalancer is being deleted": (ABSENT, [POOL, *served(A), load_balancer(A, deleted=5)], "waiting InUse"),
    "a LoadBalancer uses another": (ABSENT, [POOL, *served(A), load_balancer(B)], RELEASES),
    "Services may not be listed": (
        ABSENT,
        [POOL, *served(A), without_right_to_list_services()],
        f"{RELEASES}; warn: Services unread",
    ),
    "addresses are not served": (
        ABSENT,
        [POOL, claim(bound=True), without_definition_of_addresses()],
        "failed KindNotInstalled",
    ),
    "a grace period starts": (ABSENT, [GRACE, *served(A)], "delete claim web; waiting GracePeriod"),
    "a grace period's last second": (ABSENT, [GRACE, *served(A, deleted=59)], "waiting GracePeriod"),
    "a grace period is over": (ABSENT, [GRACE, *served(A, deleted=60)], f"{DISCARDS}; look again"),
    "no grace in a deleted pool": (ABSENT, [pool(reuse_grace_period=60, deleted=5), *served(A)], RELEASES),
    "no grace for a proposal": (ABSENT, [GRACE, *PENDING], "delete claim web; delete address web; look again"),
    "someone's finalizer holds the address": (
        ABSENT,
        [POOL, claim(deleted=5), address(A, state="let go", deleted=5, blocked=True)],
        "waiting Terminating",
    ),
    "someone's finalizer holds the claim": (
        ABSENT,
        [POOL, claim(deleted=5, blocked=True)],
        "unprotect claim web; waiting Terminating",
    ),
    "a reservation of its name stays": (
        ABSENT,
        [POOL, claim(deleted=5), address(A, state="reserved")],
        "unprotect claim web; absent",
    ),
    "a namesake in another pool stays": (
        ABSENT,
        [POOL, claim(deleted=5, bound=True), address(A, pool="other")],
        "unprotect claim web; absent",
    ),
    "an address under another controller stays": (
        ABSENT,
        [POOL, claim(deleted=5, bound=True), address(A, state="controlled")],
        "unprotect claim web; absent",
    ),
    "a restored address without its claim": (ABSENT, [POOL, address(A, state="restored")], f"{DISCARDS}; look again"),
    "another tenant's restored address stays": (
        ABSENT,
        [POOL, address(A, state="restored", tenant="globex")],
        "absent",
    ),
    "an orphan beside the provider": (
        ABSENT,
        [POOL, PROVIDER, address(A, state="orphaned")],
        "waiting AddressLeftOver",
    ),
}


@table(ALLOCATION)
def test_a_claim_without_an_address(options, in_cluster, decision):
    assert serve_claims([options], in_cluster) == decision


@table(CONFIRMATION)
def test_an_address_is_confirmed_only_without_rivals(options, in_cluster, decision):
    assert serve_claims([options], in_cluster) == decision


@table(KEEPING)
def test_a_claim_keeps_its_address(options, in_cluster, decision):
    assert serve_claims([options], in_cluster) == decision


@table(REPAIRS)
def test_what_was_left_behind_is_finished_or_removed(options, in_cluster, decision):
    assert serve_claims([options], in_cluster) == decision


@table(RELEASE)
def test_a_release(options, in_cluster, decision):
    assert serve_claims([options], in_cluster) == decision


LISTS = {
    "those that fit are served": ([{}, {"name": "db"}], [pool(addresses=[A])], f"{proposes(A)}; failed PoolExhausted"),
    "a request goes before a plain claim": (
        [{}, {"name": "db", "address": A}],
        [POOL],
        f"create claim db; propose {A} for db; {proposes(B)}; look again",
    ),
    "one address is asked for twice": (
        [{"address": A}, {"name": "db", "address": A}],
        [POOL],
        f"{proposes(A)}; failed AddressInUse",
    ),
    "a release may make room": ([{"name": "db"}, ABSENT], [pool(addresses=[A]), *served(A)], f"{RELEASES}; look again"),
}


@pytest.mark.parametrize(("items", "in_cluster", "decision"), LISTS.values(), ids=list(LISTS))
def test_the_claims_of_a_list_share_the_pool(items, in_cluster, decision):
    assert serve_claims(items, in_cluster) == decision
