"""What a run was asked to work on, by its tags and by name, and what to say when that is not what was meant."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from ..._core.engine.outcome import Outcome, Status
from ..._core.errors import InvalidInput, Waiting
from ..._core.kube.names import label_value
from ..reasons import TenantReason
from ..sections import TAGS
from ..tenant_run import TenantRun

GROUP = "tenants"
_KNOWN_TAGS = sorted({tag for tags in TAGS.values() for tag in tags})


def _nearest(word: str, known: Iterable[str], cutoff: float) -> str | None:
    by_lower = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower(), by_lower, 1, cutoff)
    return by_lower[close[0]] if close else None


def tag_warnings(given: Iterable[str], stages: Collection[str]) -> Iterator[str]:
    """Warn of a near miss of a stage's tag, and of tags that select no stage. Other tags may be the play's own."""
    for tag in sorted(set(given).difference(_KNOWN_TAGS)):
        if meant := _nearest(tag, _KNOWN_TAGS, 0.75):
            yield f"The tag {tag} is no stage of the tenant role. Did you mean {meant}?"
    if not stages:
        yield f"This run's tags select no stage, so no tenant is served. Use any of: {', '.join(_KNOWN_TAGS)}."


def note_unserved(run: TenantRun, stages: Collection[str]) -> None:
    """Mark a tenant as waiting if the tags leave out all of its stages, as nothing then shows it to be ready."""
    own = run.tenant.stages
    was_served = any(stage in stages for stage in own)
    has_nothing_to_serve = bool(stages) and not own
    if run.status != Status.READY or was_served or has_nothing_to_serve:
        return
    msg = f"The tenant was skipped, as this run's tags leave out {', '.join(own) or 'every stage'}."
    run.note("", Outcome.of(Waiting(TenantReason.STAGE_NOT_SELECTED, msg)))


def inventory_problem(unparsed: Sequence[str], *, has_group: bool) -> str | None:
    """Why the inventory cannot be what was meant. An empty group can: the last tenant has left, or it is a slice."""
    if unparsed:
        return f"The inventory {', '.join(unparsed)} is missing or does not parse. Correct it, or the path after -i."
    if not has_group:
        return f"The inventory has no group {GROUP}. Put the tenants into a group of that name."
    return None


def to_offboard(given: Sequence[str] | None, groups: Mapping[str, Sequence[str]]) -> list[str]:
    """The names in ``offboard_tenants``. A group or a pattern is refused, as it could remove a whole fleet."""
    if not given:
        raise InvalidInput("offboard_tenants is empty. Name the tenants to remove: -e offboard_tenants=acme,globex")
    tenants = list(dict.fromkeys(label_value(name, "offboard_tenants entry") for name in given))
    others = {*groups, *groups["all"], "localhost"}.difference(groups.get(GROUP, ()))
    if wrong := others.intersection(tenants):
        raise InvalidInput(f"offboard_tenants names {', '.join(sorted(wrong))}, which is a group or no tenant.")
    return tenants


def unlisted_warning(name: str, listed: Iterable[str]) -> str:
    meant = _nearest(name, listed, 0.6)
    hint = f" Did you mean {meant}?" if meant else ""
    return f"The inventory does not list the tenant {name}, so only what carries exactly that name is removed.{hint}"
