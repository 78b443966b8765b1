"""An exception that Berth did not expect fails only the item that causes it, and hides no write."""

import json

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.task import report
from ansible_collections.berth.infra.plugins.module_utils._ingress import api
from ansible_collections.berth.infra.plugins.module_utils._ingress.kinds import INGRESS

ITEMS = [{"name": f"n{number}", "hostname": f"n{number}.example.test"} for number in range(5)]


def break_after(monkeypatch, module, function, when):
    """Let the function do its work and then, if `when` accepts its arguments, raise."""
    original = getattr(module, function)

    def broken(*args):
        result = original(*args)
        if when(*args):
            raise KeyError(json.dumps("MARKER"))
        return result

    monkeypatch.setattr(module, function, broken)


@pytest.mark.parametrize(
    ("function", "when"),
    [
        ("report", lambda spec, live: spec.name == "n3"),
        ("_converge_one", lambda context, seen, spec: spec.name == "n3"),
        ("_by_entrance", lambda specs: any(spec.name == "n3" for spec in specs)),
    ],
    ids=["in a plan's report", "in one item's work", "in the whole batch"],
)
def test_a_bug_after_the_writes_fails_one_item_and_all_are_changed(run, monkeypatch, function, when):
    break_after(monkeypatch, api, function, when)
    result = run(ingresses=ITEMS)
    assert [item["reason"] for item in result["ingresses"]] == ["Ready"] * 3 + ["InternalError", "Ready"]
    assert [item["changed"] for item in result["ingresses"]] == [True] * 5
    assert "bug in Berth: KeyError" in result["msg"] and "in broken" in result["exception"]
    assert "MARKER" not in result["msg"] and "KeyError:" not in result["exception"]


def test_a_bug_that_a_second_try_gets_past_is_a_warning(run, monkeypatch):
    break_after(monkeypatch, api, "_by_entrance", lambda specs: len(specs) == len(ITEMS))
    result = run(ingresses=ITEMS)
    assert {(item["status"], item["changed"]) for item in result["ingresses"]} == {("ready", True)}
    assert any("bug in Berth" in warning for warning in result["warnings"])


def test_a_bug_outside_any_item_still_reports_the_change(run, monkeypatch, management, namespace):
    break_after(monkeypatch, report, "task", lambda *_: True)
    result = run(ingresses=ITEMS)
    assert (result["failed"], result["changed"], result["reason"]) == (True, True, "InternalError")
    assert "in broken" in result["exception"] and len(management.items(INGRESS.path(namespace))) == 5
