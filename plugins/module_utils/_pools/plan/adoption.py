"""What taking over a pool, a claim or an address would lose or change. Pure."""

from __future__ import annotations

from collections.abc import Iterator

from ..._core.errors import BerthError
from ..._core.kube import merge
from ..._core.kube.kinds import Obj, Ref, dig
from ..._core.kube.marks.ownership import Owner
from .. import kinds
from ..model.layout import DEFAULT_LENGTH
from ..model.occupant import Occupant
from ..reasons import PoolReason
from ..spec import FIELDS


def check_complete(ref: Ref, pool: Obj, wanted: Obj) -> None:
    """Refuse to drop a field of the pool that the options leave out.

    A dropped gateway or exclusion would be handed out. Were it kept unlisted, no later run could tell
    it from an edit by hand, so the options must repeat it.
    """
    dropped = [f"{option}: {_shown(old)}" for option, old, new in _differences(ref, pool, wanted) if new is None]
    if dropped:
        listed = "; ".join(dropped)
        msg = f"Adopting {ref} would drop {listed}. Repeat that in the options; once adopted, the pool can be edited."
        raise BerthError(PoolReason.ADOPTION_INCOMPLETE, msg)


def changes(ref: Ref, pool: Obj, wanted: Obj) -> list[str]:
    """A warning if the options give the pool other values than it has."""
    edits = [f"{option} from {_shown(old)} to {_shown(new)}" for option, old, new in _differences(ref, pool, wanted)]
    return [f"Adopting {ref} changes {'; '.join(edits)}."] if edits else []


def _differences(ref: Ref, pool: Obj, wanted: Obj) -> Iterator[tuple[str, object, object]]:
    """Each option that differs, with the stored value and the wanted one."""
    for name, option in FIELDS[kinds.SCOPE_AND_TYPE[ref.kind][1]].items():
        old, new = dig(pool, "spec", name), wanted["spec"][name]
        is_default = old is None and option == "allocation_prefix_length" and new == DEFAULT_LENGTH
        if old != new and (old or new) and not is_default:
            yield option, old, new


def _shown(value: object) -> str:
    return "nothing" if value is None else merge.compact(value)[:500]


def former_owner(ref: Ref, obj: Obj | None, owner: Owner | None) -> list[str]:
    """A warning if the object is taken from another tenant, item or installation."""
    if obj is None or owner is None or owner.owns(obj):
        return []
    former = Owner.of(obj)
    return [f"{ref} is taken over from {former}, which no longer manages it."] if former else []


def of_address(occupant: Occupant) -> str:
    """The warning for a claim that takes an address which the pool did not give it."""
    if occupant.has_other_controller:
        return f"{occupant} is controlled by something else. Its claim uses {occupant.ip}, but never releases it."
    return f"{occupant} reserved {occupant.ip}. It now belongs to the claim of its name, and is released with it."
