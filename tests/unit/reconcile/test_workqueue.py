"""Scheduling during a watch, on a clock that the tests turn by hand."""

import random

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.engine.outcome import Change, Outcome
from ansible_collections.berth.infra.plugins.module_utils._core.kube.kinds import SECRET, Kind
from ansible_collections.berth.infra.plugins.module_utils._reconcile.informer import ObjectMeta
from ansible_collections.berth.infra.plugins.module_utils._reconcile.workqueue import RESYNC, WorkQueue

CLAIM = Kind("example.test", "v1", "claims", "Claim")
READY, WAITING, DOWN = Outcome.ready(), Outcome("waiting", "Paused"), Outcome("waiting", "Unreachable")
CHANGED = READY.after([Change("it", {}, {})])


def claim(name, generation=1, namespace="a"):
    return ObjectMeta(CLAIM.ref(namespace, name), name, "1", generation)


def secret(namespace="a", **fields):
    return ObjectMeta(SECRET.ref(namespace, "s"), "s", "1", 0, **fields)


def turn(queue, now, outcome=READY):
    """Serve all that is due, and give the names."""
    batches = list(queue.take(now))
    for batch in batches:
        queue.done(batch, dict.fromkeys(batch.refs, outcome), now)
    return sorted(ref.name for batch in batches for ref in batch.refs)


def having(*claims, outcome=READY):
    queue = WorkQueue(retry_after=10)
    for seen in claims:
        queue.saw("ADDED", seen)
    assert len(turn(queue, 0, outcome)) == len(claims)
    return queue


def test_a_ready_resource_rests_until_the_resync_and_a_waiting_one_until_its_retry():
    ready, waiting = having(claim("x")), having(claim("x"), outcome=WAITING)
    assert (turn(ready, RESYNC - 1), turn(ready, RESYNC)) == ([], ["x"])
    assert (turn(waiting, 9), turn(waiting, 10)) == ([], ["x"])


def test_a_controller_that_writes_on_every_pass_is_slowed_down_until_the_spec_is_edited():
    queue, passes = having(claim("x"), outcome=CHANGED), 0
    for tick in range(1, 2000):
        queue.saw("MODIFIED", claim("x"))
        passes += len(turn(queue, tick / 10, CHANGED))
    assert passes < 15
    queue.saw("MODIFIED", claim("x", generation=2))
    assert turn(queue, 200) == ["x"]


@pytest.mark.parametrize("reason", ["Unreachable", "TargetUnreachable", "ReplyTooSlow"])
def test_an_unreachable_server_is_tried_only_on_its_timer_and_in_a_batch_of_its_own(reason):
    queue = having(claim("down"), outcome=Outcome("waiting", reason))
    queue.saw("MODIFIED", claim("down"))
    queue.saw_related("ADDED", secret())
    assert turn(queue, 5) == []
    queue.saw("ADDED", claim("new"))
    assert [[ref.name for ref in batch.refs] for batch in queue.take(10)] == [["new"], ["down"]]


@pytest.mark.parametrize(("independent", "starts"), [(True, 1), (False, 10)])
def test_arrivals_gather_behind_a_pass_that_they_would_compete_with_but_not_for_ever(independent, starts):
    queue = WorkQueue(retry_after=10, independent=independent)
    queue.saw("ADDED", claim("slow"))
    assert list(queue.take(0))
    queue.saw("ADDED", claim("next"))
    assert next(now for now in range(60) if list(queue.take(now))) == starts


def test_an_arrival_does_not_wait_for_the_backlog_and_both_are_served_before_the_end():
    queue = WorkQueue(retry_after=10)
    queue.saw("ADDED", claim("old"), backlog=True)
    assert [batch.lane for batch in queue.take(0, only_new=True)] == ["backlog"]
    queue.saw("ADDED", claim("next"))
    assert turn(queue, 0) == ["next"]


def test_a_related_object_wakes_its_owner_or_else_those_near_it():
    queue = having(claim("x"), claim("y"), claim("far", namespace="b"))
    queue.saw_related("MODIFIED", secret(owners=("x",)))
    assert turn(queue, 2) == ["x"]
    queue.saw_related("MODIFIED", secret())
    assert turn(queue, 4) == ["x", "y"]
    queue.saw_related("DELETED", secret("elsewhere", marked=True))
    assert turn(queue, 6) == ["far", "x", "y"]


def test_what_is_freed_wakes_those_that_wait():
    queue = having(claim("holder"))
    queue.saw("ADDED", claim("waiter", namespace="b"))
    turn(queue, 1, WAITING)
    queue.saw_related("DELETED", secret(owners=("holder",)))
    assert turn(queue, 3) == ["holder", "waiter"]


def test_a_busy_related_kind_cannot_keep_a_large_fleet_under_constant_passes():
    queue, passes = having(*(claim(f"c{n}") for n in range(200))), 0
    for tick in range(1, 60):
        queue.saw_related("MODIFIED", secret())
        passes += bool(turn(queue, tick / 2))
    assert passes == 2


def test_no_resource_is_in_two_batches_and_no_event_is_lost():
    for seed in range(30):
        rng, queue, unserved, now = random.Random(seed), WorkQueue(retry_after=10), set(), 0.0
        for step in range(400):
            now += rng.random() if step < 300 else 5
            if step < 300:
                change = rng.choice(["ADDED", "MODIFIED", "MODIFIED", "DELETED"])
                queue.saw(change, seen := claim(f"c{rng.randrange(6)}", rng.randrange(2)), backlog=step < 3)
                (unserved.discard if change == "DELETED" else unserved.add)(seen.ref)
            for batch in queue.take(now):
                unserved -= set(batch.refs)
            busy = [ref for batch in queue.batches for ref in batch.refs]
            assert len(busy) == len(set(busy))
            for batch in [batch for batch in queue.batches if rng.random() < 0.4]:
                queue.done(batch, {ref: rng.choice([READY, CHANGED, WAITING, DOWN]) for ref in batch.refs}, now)
        assert not unserved, seed
