"""Find room for claims of a ``NumberKind``. NetBox always picks the number, so none needs confirming."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from ..._core.errors import BerthError
from ..._core.netbox.client import PAGE
from ..model import parents
from ..model.records import Record
from ..reasons import NetBoxReason
from .ipam import Ipam
from .placement import Answer, Candidates, NoRoom, Placement
from .preview import Preview
from .progress import Progress


def place(ipam: Ipam, batch: Candidates) -> dict[Progress, Answer]:
    """Serve each parent's claims in the list's order. Those left out have to wait."""
    by_parent = defaultdict(list)
    for progress, (parent,) in batch.items():
        by_parent[parent].append(progress)
    answers: dict[Progress, Answer] = {}
    for parent, group in by_parent.items():
        try:
            answers.update(zip(group, _place_in(ipam, parent, group), strict=False))
        except Exception as error:
            answers.update(dict.fromkeys(group, error))
    return answers


def _place_in(ipam: Ipam, parent: Record, group: Sequence[Progress]) -> Sequence[Answer]:
    """The parent's room is read only once NetBox has refused a list for lack of it."""
    if isinstance(ipam, Preview):
        return _predict(ipam, parent, len(group))
    room = len(group)
    if any(progress.was_refused_room for progress in group):
        room = len(_free(ipam, parent, len(group)))
    if room == 0:
        return [NoRoom(_exhausted(ipam, parent))] * len(group)
    return [Placement(parent, None)] * room


def _predict(preview: Preview, parent: Record, count: int) -> list[Answer]:
    given = {record.value for record in preview.predicted if record.mark and record.mark.parent == parent.value}
    free = [number for number in _free(preview, parent, count + len(given)) if number not in given]
    answers: list[Answer] = [Placement(parent, None, number=number) for number in free]
    return answers + [_exhausted(preview, parent)] * (count - len(free))


def _free(ipam: Ipam, parent: Record, limit: int) -> list[int]:
    """NetBox's own list of the parent's first free numbers. It counts what the token may not view."""
    rows = ipam.netbox.available(f"{parent.kind.path}/{parent.id}/{ipam.kind.available}", limit)
    return [row[ipam.kind.value_fields[0]] for row in rows]


def _exhausted(ipam: Ipam, parent: Record) -> BerthError:
    msg = f"{parent} has no free {ipam.kind.name} left. Release claims, or use another parent."
    return BerthError(NetBoxReason.EXHAUSTED, msg)


def has_gone(ipam: Ipam, record: Record, parent: Record | None) -> bool:
    """Whether another run has deleted a record: another is seen with its number, or that is free."""
    if parent is None:
        return False
    query = parents.inside(ipam.kind, parent) | {ipam.kind.value_fields[0]: record.value}
    if any(other.value == record.value and other.id != record.id for other in ipam.finder.where(query)):
        return True
    return record.value in _free(ipam, parent, PAGE)
