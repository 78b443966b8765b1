"""A kind of claim that is only declared works through the allocator. Berth has no such kind, so one is made up."""

from copy import deepcopy

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.errors import RequestFailed
from ansible_collections.berth.infra.plugins.module_utils._core.netbox.client import NetBox
from ansible_collections.berth.infra.plugins.module_utils._core.task.context import Context, Mode
from ansible_collections.berth.infra.plugins.module_utils._netbox.api import claims_of
from ansible_collections.berth.infra.plugins.module_utils._netbox.model.kinds import NumberKind

SEAT = NumberKind(
    "seat", "seats", "seat", ("number",), "", ("number",), "free", parent_option="room", parent_path="rooms"
)
SEATS = claims_of(SEAT)


class Rooms:
    """A NetBox with two rooms that share three seats."""

    hash_field, honours_if_match = "hash", True

    def lacks(self, feature):
        return False

    def __init__(self):
        self.rows, self.hides, self._last_id = [], False, 0

    def list(self, path, fields, query):
        if path == "rooms":
            return [{"id": 1, "slug": "hall"}, {"id": 2, "slug": "attic"}]
        hashes = query.get("cf_hash")
        shown = [] if self.hides else deepcopy(self.rows)
        return [row for row in shown if hashes is None or row["custom_fields"]["hash"] in hashes]

    def list_by(self, path, fields, name, values, query=None):
        return self.list(path, fields, {}) if path == "seats" and [*values] else []

    def available(self, path, limit):
        taken = {row["number"] for row in self.rows}
        return [{"number": number} for number in (1, 2, 3) if number not in taken][:limit]

    def post(self, path, bodies):
        free = self.available(path, len(bodies))
        if len(free) < len(bodies):
            raise RequestFailed(409, "No room.")
        for body, number in zip(bodies, free, strict=True):
            self._last_id += 1
            self.rows.append(body | number | {"id": self._last_id})
        return deepcopy(self.rows[-len(bodies) :])

    def patch(self, path, seen, body):
        self.rows = [row | body if row["id"] == seen["id"] else row for row in self.rows]
        return seen | body

    def delete(self, path, seen):
        self.rows = [row for row in self.rows if row["id"] != seen["id"]]


@pytest.fixture
def rooms():
    return Rooms()


def run(rooms, names, *, check=False, **options):
    """Each claim's number, or else its reason."""
    context = Context({"installation": "default", "request_timeout": 1, "concurrency": 1}, Mode(check, exact=True))
    context._shared[NetBox] = rooms
    items = [{"name": name, "namespace": "acme", "room": "hall", "force": True} | options for name in names]
    outcomes = SEATS.converge(context, [SEATS.read(context, item)[1] for item in items])
    return [outcome.values.get("number") or outcome.reason for outcome in outcomes]


def test_a_number_is_claimed_kept_and_released(rooms):
    assert run(rooms, "ab") == [1, 2]
    assert run(rooms, "ba") == [2, 1]
    assert run(rooms, "a", state="absent", room=None) == ["Absent"]
    assert [row["number"] for row in rooms.rows] == [2]


@pytest.mark.parametrize("check", [False, True])
def test_a_list_gets_what_is_left_in_its_order(rooms, check):
    run(rooms, "a")
    assert run(rooms, "bcd", check=check) == [2, 3, "Exhausted"]
    assert len(rooms.rows) == (1 if check else 3)


def test_the_lowest_id_wins(rooms):
    run(rooms, "a")
    rooms.rows.append(rooms.rows[0] | {"id": 9, "number": 2})
    assert run(rooms, "a") == [1]
    assert [row["number"] for row in rooms.rows] == [1]


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"room": "attic"}, "ClaimChanged"),
        ({"room": "attic", "on_change": "keep"}, "ClaimChanged"),
        ({"room": "attic", "on_change": "replace"}, 2),
        ({"room": "cellar", "on_change": "replace"}, "ParentNotFound"),
        ({"name": "b", "previous_name": "a"}, 1),
    ],
)
def test_an_edited_claim_has_one_number(rooms, options, told):
    run(rooms, "a")
    assert run(rooms, "a", **options) == [told]
    assert len(rooms.rows) == 1


def test_a_record_that_the_token_may_not_view_is_taken_back(rooms):
    rooms.hides = True
    assert run(rooms, "a") == ["RecordHidden"]
    assert rooms.rows == []
