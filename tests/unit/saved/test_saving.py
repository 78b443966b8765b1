"""Where `tenant_plan_out` may write, and what a failed write leaves."""

import json
from datetime import UTC, datetime

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.errors import BerthError, InvalidInput
from ansible_collections.berth.infra.plugins.module_utils._tenants.saved import reading, saving
from ansible_collections.berth.infra.plugins.module_utils._tenants.saved.model import SavedPlan

PLAN = SavedPlan(datetime(2030, 1, 1, tzinfo=UTC))


@pytest.fixture(autouse=True)
def _in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "group_vars").mkdir()
    (tmp_path / "plans").mkdir()


def targets(given):
    return saving.targets(given, inventories=["inventory.yml"], applied=reading.path_in("applied.json"))


@pytest.mark.parametrize("given", ["plan.json, plan.MD", ["plan.json", "plan.MD", "./plan.json"]])
def test_each_file_gets_the_form_of_its_name(tmp_path, given):
    saving.write(PLAN, targets(given))
    assert sorted(path.name for path in tmp_path.iterdir() if path.is_file()) == ["plan.MD", "plan.json"]
    assert reading.load("plan.json") == PLAN
    assert json.loads((tmp_path / "plan.json").read_text())["result"] == "unchanged"
    assert not (tmp_path / "plan.MD").read_text().startswith("{")


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (True, "must be a path"),
        ("", "must be a path"),
        ("plan.json,", "must be a path"),
        ("a\nb", "line break"),
        ("inventory.yml", "a part of the inventory"),
        ("group_vars/tenants.json", "a part of the inventory"),
        ("applied.json", "the plan that this run applies"),
        ("plans", "not a regular file"),
        ("missing/plan.json", "does not exist"),
    ],
)
def test_refused(given, words):
    with pytest.raises(InvalidInput, match=words):
        targets(given)


def test_no_file_is_replaced_unless_all_can_be_written(tmp_path):
    (tmp_path / "plan.json").write_text("older")
    paths = targets("plan.json,plans/plan.md")
    (tmp_path / "plans").rmdir()
    with pytest.raises(BerthError) as raised:
        saving.write(PLAN, paths)
    assert raised.value.reason == "PlanNotWritten"
    assert {path.name: path.read_text() for path in tmp_path.iterdir() if path.is_file()} == {"plan.json": "older"}
