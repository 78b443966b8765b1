"""What the plan says under `tenant_adopt`."""

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.engine.explanation import Action, Adopted, OptionChange
from ansible_collections.berth.infra.plugins.module_utils._core.engine.outcome import Status
from ansible_collections.berth.infra.plugins.module_utils._tenants.plan import adopting, text, wording
from ansible_collections.berth.infra.plugins.module_utils._tenants.plan.model import Entry, Plan, TenantPlan

ADOPTED = Adopted("adopted")
GATEWAY = (OptionChange("gateway", None, "10.0.0.1"),)
MORE = "adopting changes more than marks: see docs/how-to/take-over.md"


def told(*consequences, changes=(), hold=None):
    return adopting.told(Entry(Action.CHANGE, "item", changes=changes, consequences=consequences), hold)


@pytest.mark.parametrize(
    ("entry", "line", "only_adopts"),
    [
        (told(ADOPTED), "adopted (only marks change)", True),
        (
            told(ADOPTED, hold="X names it"),
            "adopted (only marks change, X names it: see docs/how-to/take-over.md)",
            True,
        ),
        (told(ADOPTED, changes=GATEWAY), f"gateway: (none) -> 10.0.0.1 ({MORE})", False),
        (told("pods roll", ADOPTED, hold="X names it"), f"{MORE}, pods roll, X names it", False),
        (told("taken over from acme"), "taken over from acme", False),
        (told(changes=GATEWAY, hold="X names it"), "gateway: (none) -> 10.0.0.1", False),
    ],
)
def test_a_line_says_whether_only_marks_change(entry, line, only_adopts):
    assert (text.line(entry), entry.only_adopts) == (f"~ item {line}", only_adopts)
    assert Entry.from_data(entry.to_data()) == entry


@pytest.mark.parametrize(
    ("entries", "totals"),
    [
        ([told(ADOPTED)] * 2, "2 to adopt, only Berth's own marks change"),
        ([told(ADOPTED), told(ADOPTED, "pods roll")], "0 to add, 1 to change, 0 to remove, 1 to adopt"),
        ([told(ADOPTED), Entry(Action.ADD, "new")], "1 to add, 0 to change, 0 to remove, 1 to adopt"),
    ],
)
def test_the_totals_promise_only_marks_if_that_is_true_of_the_whole_run(entries, totals):
    plan = Plan((TenantPlan("acme", Status.READY, tuple(entries)),))
    assert (wording.totals(plan), plan.verdict) == (totals, "changes")


def test_a_real_change_is_shown_before_any_adoption_where_there_is_no_room_for_all():
    many = [TenantPlan(f"t{n}", Status.READY, (told(ADOPTED),)) for n in range(3100)]
    last = TenantPlan("last", Status.READY, (Entry(Action.ADD, "new", "10.0.0.9"),))
    assert "10.0.0.9" in text.render(Plan((*many, last)))
