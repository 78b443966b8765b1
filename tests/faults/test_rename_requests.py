"""Kill a rename after its writes, with and without a saved plan. `make soak` takes every write."""

import pytest

from tests.support.kills import Kill, servers_fixture, short_pauses  # noqa: F401
from tests.support.renaming import add_whole, addresses, names_in_marks, onboard, renamed, substance, versions
from tests.support.saved_plans import apply_plan, make_plan

SOAK = pytest.mark.soak
MOST_RUNS = 60


@pytest.mark.usefixtures("short_pauses")
@pytest.mark.parametrize(
    ("writes_per_run", "is_planned"),
    [(12, False), pytest.param(1, True, marks=SOAK), pytest.param(1, False, marks=SOAK)],
)
def test_a_rename_that_is_killed_again_and_again_keeps_everything(fleet, servers, writes_per_run, is_planned):
    old, new = add_whole(fleet), f"{fleet.prefix}-new"
    first, before, variables = fleet.serve(old), substance(fleet, old, old), renamed(fleet, old, new)
    arguments = {new: variables}, fleet.connection(**servers.via)
    plan = make_plan(*arguments) if is_planned else None

    kills = 0
    while kills < MOST_RUNS:
        servers.behind(kill := Kill(writes_per_run))
        result = apply_plan(plan, *arguments)[new] if plan else onboard(fleet, new, variables, via=servers.via)
        if kill.left:
            break
        kills += 1
        assert result["reason"] not in ("PlanChanged", "InternalError"), result["msg"]
        assert result["failed"] or names_in_marks(fleet, old, old, new) == {new}
        if kills * writes_per_run in (1, 12):
            check_both_names_are_refused(fleet, old, new)

    print(f"\n{kills} kills")
    assert 24 // writes_per_run <= kills < MOST_RUNS
    assert not result["failed"], result["msg"]
    assert addresses(result) == addresses(first)
    assert substance(fleet, old, old, new) == before
    assert names_in_marks(fleet, old, old, new) == {new}
    assert not onboard(fleet, new, variables)["changed"]


def check_both_names_are_refused(fleet, old, new):
    half = versions(fleet, old, old, new)
    results = (
        fleet.serve(old),
        onboard(fleet, new, fleet.hosts[old]),
        fleet.remove(old, listed=False, offboard_force=True),
        fleet.remove(new, listed=False, offboard_force=True),
    )
    assert [result["reason"] for result in results] == ["RenameUnfinished"] * 4
    assert versions(fleet, old, old, new) == half
