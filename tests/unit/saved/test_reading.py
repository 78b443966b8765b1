"""Reading `tenant_plan`. format-1.json is stored data: every later release must read it, so never write it anew."""

import json
from contextlib import suppress
from copy import deepcopy
from pathlib import Path

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.errors import BerthError
from ansible_collections.berth.infra.plugins.module_utils._tenants.plan import markdown
from ansible_collections.berth.infra.plugins.module_utils._tenants.saved import document, reading, saving
from tests.lab.common import CHECKOUT

STORED = Path(__file__).with_name("format-1.json")
TEXT = STORED.read_text()
DATA = json.loads(TEXT)
PLAN = reading.load(str(STORED))
UNSEALED = {key: value for key, value in DATA.items() if key != "checksum"}


def refusal(given):
    with pytest.raises(BerthError) as raised:
        reading.load(given)
    assert raised.value.reason == "PlanRefused"
    return raised.value.msg


def places(data, above=()):
    """The path of every value in the plan."""
    for key, value in data.items() if isinstance(data, dict) else enumerate(data):
        yield (*above, key)
        if isinstance(value, dict | list):
            yield from places(value, (*above, key))


def with_value(data, path, value):
    edited = holder = deepcopy(data)
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = value
    return edited


def test_format_1_is_read_whole():
    assert document.to_data(PLAN) == DATA
    assert {write.verb for tenant in PLAN.tenants.values() for write in tenant.writes} == {"create", "update", "delete"}
    assert {entry.action for tenant in PLAN.shown.tenants for entry in tenant.entries} == set("+~-?")
    assert PLAN.freed and PLAN.freeing


def test_the_manual_names_every_key():
    page = (CHECKOUT / "docs/reference/plan-format.md").read_text()
    parts = [DATA, *DATA["servers"], *DATA["tenants"]]
    parts += [each for tenant in DATA["tenants"] for key in ("entries", "writes") for each in tenant.get(key, ())]
    assert {key for part in parts for key in part if f"`{key}`" not in page} == set()


FORMS = {
    "a mapping": DATA,
    "text": TEXT,
    "an artifact": saving.packed(PLAN),
    "an artifact with a line break": f"{saving.packed(PLAN)}\n",
    "sorted and compact": json.dumps(DATA, sort_keys=True, separators=(",", ":")),
    "without a checksum, and with a later release's key": UNSEALED | {"later": 1},
}


@pytest.mark.parametrize("given", FORMS.values(), ids=FORMS)
def test_the_plan_itself(given):
    assert reading.load(given) == PLAN


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_went_through_windows(tmp_path, encoding):
    (tmp_path / "plan.json").write_text(TEXT, encoding=encoding, newline="\r\n")
    assert reading.load(str(tmp_path / "plan.json")) == PLAN


REFUSED = {
    "nothing": (None, "is empty"),
    "blank": (" ", "is empty"),
    "true": (True, "must be the path of a plan"),
    "no such file": ("no-such-plan.json", "cannot be read: No such file or directory. The path starts from"),
    "a folder": (str(STORED.parent), "cannot be read"),
    "other JSON": ('{"format_version": "1.2"}', "is not a plan of Berth's"),
    "a newer format": (DATA | {"format": 2, "tenants": "other"}, "has format 2, and this Berth reads up to 1"),
    "a format in quotes": (DATA | {"format": "1"}, "plan.format must be a whole number"),
    "a real run's record": (UNSEALED | {"preview": False}, "is the record of a real run"),
    "a tenant twice": (DATA | {"tenants": DATA["tenants"][:1] * 2}, "plan.tenants[1] is the second of its name"),
    "a time without a zone": (DATA | {"made_at": "2030-01-01T00:00:00"}, "plan.made_at must be a time"),
    "other servers": (with_value(DATA, ("tenants", 0, "servers"), 9), "plan.tenants[0].servers must be a position"),
    "a line taken out": (with_value(DATA, ("tenants", 0, "entries"), []), "has been edited since it was saved"),
    "two plans in one": (TEXT + TEXT, "is not JSON (line"),
    "deep nesting": ('{"a":' * 100_000 + "1" + "}" * 100_000, "is nested too deeply"),
}


@pytest.mark.parametrize(("given", "words"), REFUSED.values(), ids=REFUSED)
def test_refused(given, words):
    assert words in refusal(given)


@pytest.mark.parametrize(("content", "words"), [("", "is empty"), (markdown.render(PLAN.shown), "the Markdown form")])
def test_refused_files(tmp_path, content, words):
    (tmp_path / "plan").write_text(content)
    assert words in refusal(str(tmp_path / "plan"))


@pytest.mark.parametrize("whole", [TEXT.rstrip(), saving.as_json(PLAN), saving.packed(PLAN).rstrip("=")], ids=len)
def test_a_plan_that_ends_early_is_cut_off(whole):
    for length in [*range(len(reading.PACKED), len(whole), 7), len(whole) - 1]:
        assert "cut off" in refusal(whole[:length]), length


def test_a_wrong_value_anywhere_is_refused_or_harmless():
    """Without the checksum, which would refuse them all."""
    one_of_a_kind = {tuple(key for key in path if isinstance(key, str))[:4]: path for path in places(UNSEALED)}
    read = 0
    for path in one_of_a_kind.values():
        for value in (None, 7, "text", [[]], {"a": 1}):
            with suppress(BerthError):
                assert markdown.render(reading.load(with_value(UNSEALED, path, value)).shown)
                read += 1
    assert 0 < read < len(one_of_a_kind) * 3
