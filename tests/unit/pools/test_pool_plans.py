"""One round for a pool. Each row: its options, what the cluster has, the writes and outcome.

Unless a row says otherwise, the pool hands out 10.0.0.1 to 10.0.0.3. To "protect" it is to add its finalizer.
"""

import pytest

from tests.support.pool_plans import (
    address,
    pool,
    running_provider,
    serve_pool,
    served,
    without_definition_of_addresses,
)

A, B = "10.0.0.1", "10.0.0.2"
EMPTY, ONE_USED = pool(counts=(3, 0, 3, 0)), pool(counts=(3, 1, 2, 0))
BLOCKS, GATEWAY = {"prefixes": ["fd00::/62"]}, {"gateway": "10.0.0.254"}
RECONCILE, ABSENT, ADOPT = {"by_reconcile": True}, {"state": "absent"}, {"adopt": True}
SKIP_CHECK = {"ipam.cluster.x-k8s.io/skip-validate-delete-webhook": ""}


def table(rows):
    return pytest.mark.parametrize(("options", "in_cluster", "decision"), rows.values(), ids=list(rows))


KEEPING = {
    "new": ({}, [], "create pool; count 0 of 3; ready"),
    "new, with nothing to hand out": ({"addresses": ["10.0.0.0"]}, [], "create pool; count 0 of 0; ready; warn: empty"),
    "nothing to do": ({}, [EMPTY], "ready"),
    "stale counts": ({}, [EMPTY, *served(A)], "count 1 of 3; ready"),
    "the provider keeps the counts": ({}, [EMPTY, *served(A), running_provider()], "ready"),
    "paused": ({"paused": True}, [EMPTY], "mark pool; ready"),
    "grown, and counted from a new list": ({"addresses": ["10.0.0.0/28"]}, [EMPTY], "edit pool; look again"),
    "shrunk around an address": ({"addresses": [A]}, [ONE_USED, *served(A)], "edit pool; look again"),
    "shrunk over an address": ({"addresses": [B]}, [ONE_USED, *served(A)], "failed PoolInUse"),
    "an address in use is excluded": ({"excluded_addresses": [A]}, [ONE_USED, *served(A)], "failed PoolInUse"),
    "an address in use becomes the gateway": ({"gateway": A}, [ONE_USED, *served(A)], "failed PoolInUse"),
    "a stray address does not block a label": (
        {"labels": {"a": "b"}},
        [pool(counts=(3, 1, 2, 1)), *served("10.0.0.9")],
        "mark pool; ready; warn: out of range",
    ),
    "holders from before the gateway": (
        GATEWAY,
        [pool(**GATEWAY, counts=(3, 1, 2, 0)), *served(A)],
        "ready; warn: holders keep their settings",
    ),
    "another block length": (BLOCKS | {"allocation_prefix_length": 63}, [pool(**BLOCKS)], "failed PoolChanged"),
    "another type": (BLOCKS, [EMPTY], "failed PoolChanged"),
    "an orphan is swept first": (
        {},
        [ONE_USED, address(A, state="orphaned")],
        "unprotect address web; delete address web; look again",
    ),
    "a reservation stays": ({}, [ONE_USED, address(A, state="reserved")], "ready"),
    "deleted, so let go before it is made again": ({}, [pool(deleted=5)], "unprotect pool; look again"),
    "made by hand": ({}, [pool(marked=False)], "failed NotOwned"),
    "someone else's is not swept": ({}, [pool(marked=False), address(A, state="orphaned")], "failed NotOwned"),
    "adopted": (ADOPT, [pool(marked=False)], "mark pool; count 0 of 3; ready"),
    "adopted from another tenant": (
        ADOPT,
        [pool(part_of="globex")],
        "mark pool; count 0 of 3; ready; warn: taken over",
    ),
    "adopted without its gateway": (ADOPT, [pool(marked=False, **GATEWAY)], "failed AdoptionIncomplete"),
    "adopted with another gateway": (
        ADOPT | {"gateway": "10.0.0.253"},
        [pool(marked=False, **GATEWAY)],
        "edit pool; look again; warn: settings changed",
    ),
    "its own may drop the gateway": ({}, [pool(**GATEWAY)], "edit pool; look again"),
    "reconcile protects and counts": (
        RECONCILE,
        [pool(marked=False, protected=False)],
        "protect pool; count 0 of 3; ready",
    ),
    "reconcile finds it broken": (RECONCILE, [pool(marked=False, stored={"addresses": ["x"]})], "failed PoolInvalid"),
}


@table(KEEPING)
def test_a_pool_that_is_wanted(options, in_cluster, decision):
    assert serve_pool(options, in_cluster) == decision


REMOVAL = {
    "no pool": (ABSENT, [], "absent"),
    "deleted first": (ABSENT, [EMPTY], "delete pool; look again"),
    "protected for its deletion": (ABSENT, [pool(protected=False)], "protect pool; delete pool; look again"),
    "let go once a later list is empty": (ABSENT, [pool(deleted=5)], "unprotect pool; absent"),
    "a claim came in meanwhile": (ABSENT, [pool(deleted=5), *served(A)], "waiting PoolInUse"),
    "its type need not be given": (ABSENT, [pool(**BLOCKS)], "delete pool; look again"),
    "someone else's stays": (ABSENT, [pool(part_of="globex")], "absent"),
    "in use": (ABSENT, [ONE_USED, *served(A)], "failed PoolInUse"),
    "reserved": (ABSENT, [ONE_USED, address(A, state="reserved")], "failed PoolInUse"),
    "releases are under way": (ABSENT, [ONE_USED, *served(A, deleted=5)], "waiting PoolInUse"),
    "only some releases are under way": (ABSENT, [EMPTY, *served(A, deleted=5), *served(B, "db")], "failed PoolInUse"),
    "in use, with the provider's skip annotation": (
        ABSENT,
        [pool(annotations=SKIP_CHECK), *served(A)],
        "delete pool; look again",
    ),
    "someone's finalizer holds it": (ABSENT, [pool(deleted=5, blocked=True)], "unprotect pool; waiting Terminating"),
    "addresses are not served": (ABSENT, [EMPTY, without_definition_of_addresses()], "failed KindNotInstalled"),
    "deleted, and addresses are not served": (
        ABSENT,
        [pool(deleted=5), without_definition_of_addresses()],
        "failed KindNotInstalled",
    ),
    "reconcile lets a deleted one go": (RECONCILE, [pool(marked=False, deleted=5)], "unprotect pool; absent"),
}


@table(REMOVAL)
def test_a_pool_goes_only_when_it_is_empty(options, in_cluster, decision):
    assert serve_pool(options, in_cluster) == decision
