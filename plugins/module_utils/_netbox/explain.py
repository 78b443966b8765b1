"""What the plan says of a claim that changes. Pure."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._core.engine.explanation import Action, Adopted, Explanation, OptionChange, Said, by_object, changed_options
from .._core.engine.outcome import Change, Outcome
from .._core.task.options import Params
from .model import marks
from .model.kinds import RecordKind
from .model.marks import Mark

_HASH = re.compile("[0-9a-f]{40}")
_DORMANT = (marks.HELD, marks.RELEASED)
_FOLLOW_THE_MARK = ("status", "state")


def marks_of(change: Change) -> tuple[Mark | None, Mark | None]:
    """The record's mark before and after. None also where the write leaves the comments alone."""
    before, after = (Mark.find((side or {}).get("comments") or "") for side in (change.before, change.after))
    return before, after


@dataclass(frozen=True)
class _Write:
    """One change to one of the claim's records."""

    kind: RecordKind
    change: Change

    @property
    def value(self) -> str:
        return _value(self.kind, self.change.after or self.change.before or {})

    @property
    def states(self) -> tuple[str | None, str | None]:
        before, after = marks_of(self.change)
        assumed = (self.change.before or {}).get("state"), (self.change.after or {}).get("state")
        return before.state if before else assumed[0], after.state if after else assumed[1]

    @property
    def gives_value(self) -> bool:
        """Whether it makes a record, finishes one that a killed run began, or wakes a released one."""
        before, after = self.states
        return self.change.before is None or (before in (marks.UNCONFIRMED, *_DORMANT) and after == marks.LIVE)

    @property
    def gives_up_value(self) -> bool:
        before, after = self.states
        return self.change.after is None or (after in _DORMANT and before != after)

    def fate(self, options: Params) -> str:
        """What becomes of the value that it gives up."""
        if self.change.after is None:
            return "is released"
        if self.states[1] == marks.RELEASED:
            return "stays in NetBox, preserved"
        return f"is held for {options['release_after']}" if options.get("release_after") else "is held"


def _value(kind: RecordKind, fields: Mapping[str, Any]) -> str:
    return " to ".join(str(fields[name]) for name in kind.value_fields if fields.get(name) is not None)


def explain(kind: RecordKind, outcome: Outcome, options: Params) -> Explanation:
    own = [change for change in outcome.changes if change.title.startswith(f"NetBox {kind.name} claim ")]
    others = list(by_object(change for change in outcome.changes if change not in own))
    writes = [_Write(kind, change) for change in own]
    gained = [write for write in writes if write.gives_value]
    lost = [write for write in writes if write.gives_up_value]
    edits = [write for write in writes if not (write.gives_value or write.gives_up_value)]
    value = _value(kind, outcome.values)

    if lost and not (gained or value):
        fates = [f"the {kind.name} {write.fate(options)}" for write in lost]
        return Explanation.of(Action.REMOVE, [*fates, *others], ", ".join(write.value for write in lost))
    said: list[OptionChange | str] = [f"{write.value} {write.fate(options)}" for write in lost]
    if not gained:
        for write in edits:
            said += _edit(write, options)
        return Explanation.of(Action.CHANGE, [*said, *others])
    value = value or gained[0].value or "known after apply"
    said += _returns(gained)
    if lost and options.get("on_change") == "replace":
        return Explanation.of(Action.CHANGE, [OptionChange(kind.name, lost[0].value, value), *said, *others])
    vrf = outcome.values.get("vrf")
    return Explanation.of(Action.ADD, [*said, *others], f"{value} in VRF {vrf}" if vrf else value)


def _returns(gained: Sequence[_Write]) -> Said:
    for write in gained:
        if write.states[0] in _DORMANT:
            yield "back from its hold" if write.states[0] == marks.HELD else "back from being preserved"


def _edit(write: _Write, options: Params) -> Said:
    """An update of a record that the claim has, or takes over."""
    before, after = dict(write.change.before or {}), dict(write.change.after or {})
    old_mark, new_mark = marks_of(write.change)
    new_owner = _new_owner(write.value, old_mark, new_mark, options)
    hashes = [name for name, value in after.get("custom_fields", {}).items() if _is_hash(name, value, options)]
    if new_owner:
        yield new_owner
    elif hashes:
        yield f"{write.value} is kept under the claim's new settings"
    old, new = _options(before, old_mark, hashes), _options(after, new_mark, hashes)
    yield from changed_options(old, new)


def _new_owner(value: str, old: Mark | None, new: Mark | None, options: Params) -> str | None:
    if new is None:
        return None
    if old is None:
        return Adopted(f"{value} is adopted")
    if old.installation != new.installation or old.tenant not in (None, new.tenant):
        return f"{value} is taken over from {old.tenant or old.claim} in Berth installation {old.installation}"
    if old.claim == new.claim:
        return None
    if options.get("previous_name") and not options.get("adopt"):
        return f"renamed from {old.claim.partition('/')[2]}, and keeps {value}"
    return f"{value} is taken over from the claim {old.claim}"


def _is_hash(name: str, value: object, options: Params) -> bool:
    """The hash field can have any name, so it is known by its value."""
    given = options.get("custom_fields")
    is_listed = isinstance(given, Mapping) and name in given
    return not is_listed and isinstance(value, str) and bool(_HASH.fullmatch(value))


def _options(fields: Params, mark: Mark | None, hashes: Sequence[str]) -> Params:
    """The options that would give these fields of a record."""
    options = {name: value or None for name, value in fields.items() if name not in _FOLLOW_THE_MARK}
    custom = fields.get("custom_fields", {})
    address = options.pop("address", None)  # Only its mask can change.
    return options | {
        "mask": address and f"/{address.partition('/')[2]}",
        "description": marks.description_text(fields.get("description") or "") or None,
        "comments": marks.comment_text(fields.get("comments") or "") or None,
        "custom_fields": {name: value for name, value in custom.items() if name not in hashes},
        "tags": sorted(map(str, fields.get("tags") or ())),
        "preserve_in_netbox": bool(mark and mark.preserve),
    }
