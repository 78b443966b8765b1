"""The result stays small and truthful, however much a run serves."""

import json
import tracemalloc

from ansible_collections.berth.infra.plugins.module_utils._core.engine.outcome import Change, Outcome
from ansible_collections.berth.infra.plugins.module_utils._core.kube.kinds import SECRET
from ansible_collections.berth.infra.plugins.module_utils._core.task.context import COMMON_OPTIONS, Context, Mode
from ansible_collections.berth.infra.plugins.module_utils._core.task.options import validate
from ansible_collections.berth.infra.plugins.module_utils._reconcile.tally import MOST_NAMED, Tally

CREATED = Outcome.ready().after([Change("Thing", None, {"a": 1})])


def context(**mode):
    return Context(validate(COMMON_OPTIONS, {}), Mode(**mode))


def test_failures_come_first_in_a_result_of_bounded_size():
    tally = Tally(context(diff=True))
    for n in range(10_000):
        tally.note(SECRET.ref("a", f"s{n}"), CREATED.warn(f"warning {n}"))
    tally.note(SECRET.ref("z", "bad"), Outcome("failed", "Rejected", "x" * 100_000))
    result = tally.result()
    assert result["failed"] and result["resources"][0]["name"] == "bad"
    assert (len(result["resources"]), result["omitted"]) == (MOST_NAMED, 10_001 - MOST_NAMED)
    assert result["kinds"]["Secret"] == {"ready": 10_000, "waiting": 0, "absent": 0, "failed": 1, "changed": 10_000}
    assert len(json.dumps(result)) < 200_000


def test_resources_that_come_and_go_take_no_memory():
    tally = Tally(context())
    tracemalloc.start()
    for n in range(10_000):
        tally.note(SECRET.ref("a", f"s{n}"), CREATED)
        tally.forget(SECRET.ref("a", f"s{n}"))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 500_000 and tally.result()["kinds"]["Secret"]["absent"] == 10_000
    assert tally.result()["omitted"] == 10_000 - MOST_NAMED


def test_a_change_is_remembered_and_a_failure_that_healed_is_not():
    tally, ref = Tally(context()), SECRET.ref("a", "s")
    for outcome in (Outcome("failed", "Rejected"), CREATED, Outcome.ready()):
        tally.note(ref, outcome)
    result = tally.result()
    assert result["changed"] and "failed" not in result and result["resources"][0]["writes"] == ["create Thing"]


def test_credentials_stay_out_of_messages_and_warnings():
    tally = Tally(task := context())
    task.secrets.add("marker-token")
    tally.note(SECRET.ref("a", "s"), Outcome("failed", "Rejected", "bad marker-token").warn("marker-token"))
    assert "marker-token" not in json.dumps(tally.result())
