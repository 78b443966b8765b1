"""One round for the claim "web", which was called "old". Each row: its options, the cluster, the writes and outcome.

The pool hands out 10.0.0.1 to 10.0.0.3, and "old" has the second, so keeping it differs from taking the lowest.
"""

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.task.context import Mode
from ansible_collections.berth.infra.plugins.module_utils._tenants import fleet
from tests.support.pool_plans import (
    address,
    claim,
    cluster,
    load_balancer,
    pool,
    running_provider,
    serve_claims,
    served,
)

A, B, C = "10.0.0.1", "10.0.0.2", "10.0.0.3"
POOL, OLD = pool(), served(B, "old")
RENAME, RECONCILE, ABSENT = {"previous_name": "old"}, {"by_reconcile": True}, {"state": "absent"}
NEW = claim(**RENAME)
PROPOSED = [NEW, address(B, state="pending", succeeds="old")]
CONFIRMED = [NEW, address(B, succeeds="old")]
DONE = served(B, **RENAME)
RIVAL = [claim("db", **RENAME), address(B, "db", "pending", succeeds="old")]
BEGINS = f"create claim web; propose {B} for web after old; look again"
DISCARDS = "unprotect address old; delete address old; look again"
REMOVES = f"delete claim old; {DISCARDS}"


def table(rows):
    return pytest.mark.parametrize(("options", "in_cluster", "decision"), rows.values(), ids=list(rows))


STEPS = {
    "1. propose the old address": ({}, [POOL, *OLD], BEGINS),
    "1. after a kill": ({}, [POOL, *OLD, NEW], f"propose {B} for web after old; look again"),
    "2. confirm it, and do not bind": ({}, [POOL, *OLD, *PROPOSED], "confirm address web; look again"),
    "3. remove the old claim": ({}, [POOL, *OLD, *CONFIRMED], REMOVES),
    "3. after a kill": ({}, [POOL, claim("old", deleted=5), OLD[1], *CONFIRMED], DISCARDS),
    "4. let it go, and report": (
        {},
        [POOL, claim("old", deleted=5), *CONFIRMED],
        f"unprotect claim old; unlink address web; bind web; ready {B}",
    ),
    "4. after a kill": ({}, [POOL, *CONFIRMED], f"unlink address web; bind web; ready {B}"),
    "done": ({}, [POOL, *DONE], f"ready {B}"),
    "done, and the old name is used again": ({}, [POOL, *DONE, *served(A, "old")], f"ready {B}"),
    "the old name is used again before the end": (
        {},
        [POOL, *CONFIRMED, *served(A, "old")],
        f"unlink address web; bind web; ready {B}",
    ),
}
UNUSUAL = {
    "nothing to rename": ({}, [POOL], f"create claim web; propose {A} for web; look again; warn: nothing to rename"),
    "a full pool": ({}, [pool(addresses=[B]), *OLD], BEGINS),
    "an address that has left the pool": (
        {},
        [pool(addresses=[A]), *OLD, *PROPOSED],
        "confirm address web; look again",
    ),
    "no grace period, as nothing is released": ({}, [pool(reuse_grace_period=600), *OLD, *CONFIRMED], REMOVES),
    "a Service keeps its address": ({}, [POOL, *OLD, *CONFIRMED, load_balancer(B)], REMOVES),
    "the address that it asks for": ({"address": B}, [POOL, *OLD], BEGINS),
    "a restored address": ({}, [POOL, address(B, "old", "restored")], BEGINS),
    "a restored address goes": ({}, [POOL, address(B, "old", "restored"), *CONFIRMED], DISCARDS),
    "an orphan is not swept first": ({}, [POOL, address(B, "old", "orphaned")], BEGINS),
    "an old claim without an address": ({}, [POOL, claim("old")], "delete claim old; look again"),
    "a proposal of another address goes": (
        {},
        [POOL, *OLD, NEW, address(A, state="pending")],
        "delete address web; look again",
    ),
    "the mark of an earlier rename goes first": (
        {},
        [POOL, OLD[0], address(B, "old", succeeds="older")],
        f"create claim web; unlink address old; propose {B} for web after old; look again",
    ),
    "the old claim was released meanwhile": ({}, [POOL, *PROPOSED], f"confirm address web; bind web; ready {B}"),
    "another tenant's, adopted": ({"adopt": True}, [POOL, *served(B, "old", part_of="globex")], BEGINS),
}
REFUSED = {
    "both have an address": ({}, [POOL, *OLD, *served(A)], "failed RenameConflict"),
    "another address is asked for": ({"address": C}, [POOL, *OLD], "failed ClaimChanged"),
    "another pool": ({"pool": "other"}, [POOL, pool(name="other"), *OLD], "failed ClaimChanged"),
    "another tenant's": ({}, [POOL, *served(B, "old", part_of="globex")], "failed NotOwned"),
    "another tenant's restored address": ({}, [POOL, address(B, "old", "restored", tenant="x")], "failed NotOwned"),
    "a reservation": ({}, [POOL, address(B, "old", "reserved")], "failed NotOwned"),
    "a Machine's": ({"adopt": True}, [POOL, claim("old", bound=True, machine=True), OLD[1]], "failed NotOwned"),
    "a duplicate": ({}, [POOL, *OLD, address(B, "db", "reserved")], "failed DuplicateAddress"),
    "a paused pool": ({}, [pool(paused=True), *OLD], "waiting PoolPaused"),
    "a paused old claim": ({}, [POOL, claim("old", bound=True, paused=True), OLD[1]], "waiting ClaimPaused"),
    "its paused Cluster": (
        {},
        [POOL, *served(B, "old", cluster_name="c"), cluster("c", paused=True)],
        "waiting ClusterPaused",
    ),
    "the provider runs": ({}, [POOL, *OLD, running_provider()], "failed RequestUnsupported"),
    "it is being renamed to another": ({}, [POOL, *OLD, *RIVAL], "failed RenameConflict"),
    "its own rename has only begun": (
        {},
        [POOL, *served(B, "older"), claim("old", previous_name="older")],
        "failed RenameUnfinished",
    ),
    "its own rename is nearly done": (
        {},
        [POOL, *served(B, "older"), claim("old", previous_name="older"), address(B, "old", succeeds="older")],
        "failed RenameUnfinished",
    ),
}
COLLISIONS = {
    "the earlier of two heirs wins": ({}, [POOL, *OLD, *PROPOSED, *RIVAL], "delete address db; look again"),
    "the later one loses": ({}, [POOL, *OLD, *RIVAL, *PROPOSED], "delete address web; look again"),
    "a stalled proposal loses to the pair": (
        {},
        [POOL, claim("db"), address(B, "db", "pending"), *OLD, *CONFIRMED],
        f"delete address db; {REMOVES}",
    ),
    "a stalled heir loses to the next holder": (
        {},
        [POOL, *served(B, "db"), *PROPOSED],
        "delete address web; look again",
    ),
}
BYSTANDERS = {
    "the old claim is no duplicate": ({"name": "old"}, [POOL, *OLD, *CONFIRMED], f"ready {B}"),
    "a new claim gets another address": (
        {"name": "db"},
        [pool(addresses=[B, C]), *OLD, *PROPOSED],
        f"create claim db; propose {C} for db; look again",
    ),
    "without the option nothing is finished": ({}, [POOL, *OLD, *CONFIRMED], "failed RenameUnfinished"),
    "reconcile gives no new address": (RECONCILE, [POOL, *OLD, NEW], "waiting RenameUnfinished"),
    "reconcile confirms nothing": (RECONCILE, [POOL, *OLD, *PROPOSED], "waiting RenameUnfinished"),
    "reconcile binds once the old one is gone": (
        RECONCILE,
        [POOL, *CONFIRMED],
        f"unlink address web; bind web; ready {B}",
    ),
    "reconcile finishes the old claim's deletion": (
        RECONCILE | {"name": "old"},
        [POOL, claim("old", deleted=5), OLD[1], *CONFIRMED, load_balancer(B)],
        DISCARDS,
    ),
    "a mere proposal does not waive the Service": (
        ABSENT | {"name": "old"},
        [POOL, *OLD, *PROPOSED, load_balancer(B)],
        "failed InUse",
    ),
    "releasing the new claim undoes it": (
        ABSENT | RENAME,
        [POOL, *OLD, *PROPOSED],
        "delete claim web; delete address web; look again",
    ),
    "two that name each other are duplicates": (
        {"name": "old"},
        [POOL, OLD[0], address(B, "old", succeeds="web"), *CONFIRMED],
        "failed DuplicateAddress",
    ),
}


@table(STEPS | UNUSUAL | REFUSED | COLLISIONS)
def test_a_rename(options, in_cluster, decision):
    assert serve_claims([RENAME | options], in_cluster) == decision


@table(BYSTANDERS)
def test_others_during_a_rename(options, in_cluster, decision):
    assert serve_claims([options], in_cluster) == decision


@pytest.mark.parametrize(
    ("other", "decision"),
    [
        ({"name": "old"}, f"ready {B}"),
        ({"name": "old"} | ABSENT, "failed InvalidInput"),
        ({"name": "db"} | RENAME, "failed InvalidInput"),
    ],
)
def test_a_list_that_contradicts_itself_gets_no_write(other, decision):
    assert serve_claims([RENAME, other], [POOL, *OLD]) == f"failed InvalidInput; {decision}"


def test_another_tenant_cannot_hold_up_a_release_by_naming_the_claim():
    items = [RENAME | {"part_of": "globex"}, {"name": "old"} | ABSENT]
    assert serve_claims(items, [POOL, *OLD]).startswith("delete claim old; ")


@pytest.mark.parametrize(
    ("others", "said"),
    [
        ({"old": ABSENT}, "is also the name of a claim in this list"),
        ({"db": RENAME | {"pool": "${pools.nodes.name}"}}, "is given to several claims"),
        ({"db": {"previous_name": "db", "pool": "nodes"}}, "previous_name equals name"),
        ({"db": {"previous_name": "Not a name", "pool": "nodes"}}, "previous_name"),
    ],
)
def test_the_role_refuses_a_contradiction_before_any_request(others, said):
    claims = {"web": RENAME | {"pool": "nodes"}} | others
    variables = {"tenant_pools": {"nodes": {"addresses": ["10.0.0.0/24"]}}, "tenant_pool_claims": claims}
    [run] = fleet.gather([("acme", variables)], Mode())
    assert run.result()["reason"] == "InvalidInput" and said in run.result()["msg"]
