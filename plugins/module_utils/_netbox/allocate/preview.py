"""Check mode's view of NetBox: what was read, changed by the writes that were predicted since."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from ..._core.errors import BerthError
from ..._core.libraries import optional
from ..._core.netbox.client import Row
from ..._core.task.context import Context
from ..model import parents
from ..model.kinds import ADDRESS, PREFIX, RecordKind
from ..model.occupants import Location
from ..model.records import Record, UnusableField
from ..reasons import NetBoxReason
from ..spec import Claim
from .ipam import Ipam
from .placement import Answer, NoRoom, Placement, Placer
from .progress import Progress

with optional():
    from netaddr import IPRange

_SURE_PAGE = 50  # NetBox cuts its list of free addresses at its page size, which is not known but never this small.


class Unpredictable(Exception):
    """The rest of a plan depends on a request that check mode may not send."""


def ipam_for(context: Context, kind: RecordKind) -> Ipam:
    return Preview(context, kind) if context.check else Ipam(context, kind)


class Preview(Ipam):
    """Reads a claim's records once. Its later rounds see the predictions, and cost no request."""

    def __init__(self, context: Context, kind: RecordKind) -> None:
        super().__init__(context, kind)
        self.warnings: list[str] = []
        """For every claim."""
        self._shown: dict[Progress, list[Record]] = defaultdict(list)
        self.predicted: set[Record] = set()
        """The records as the predicted writes would leave them."""
        self._given: dict[Progress, Location] = {}

    def show(self, progress: Progress, before: Record | None, after: Record | None) -> None:
        """Take note of a predicted write. None means "no record"."""
        self._shown[progress] = [record for record in self._shown[progress] if record is not before]
        if after is None:
            return
        self._shown[progress].append(after)
        self.predicted.add(after)
        if self.kind is PREFIX and before is None:
            self.context.shared(parents.foreseen).add(after.span)

    def may_lack_parent(self, claim: Claim) -> bool:
        """Whether the claim's parent could be there in a real run, made by an earlier task or by this one."""
        if claim.source and claim.source.span in self.context.shared(parents.foreseen):
            return True
        return not self.context.mode.exact

    def _records(self, batch: Sequence[Progress]) -> dict[Progress, list[Record]]:
        self._shown.update(super()._records([progress for progress in batch if progress not in self._shown]))
        return {progress: self._shown[progress] for progress in batch}

    def _read_by_hash(self, hashes: Sequence[str]) -> list[Record]:
        try:
            return super()._read_by_hash(hashes)
        except UnusableField as error:
            if not error.missing or self.context.mode.exact:
                raise
            self.warnings.append(f"{error.msg} A real run fails without it.")
            return []

    def wanted(self, progress: Progress, record: Record | None, state: str) -> Row:
        """A predicted record lacks nothing, though it shows only some of its fields."""
        if record in self.predicted:
            return {}
        return super().wanted(progress, record, state)

    def placer(self) -> Placer:
        return _Predictor(self.finder, self.utilized, self._given)


class _Predictor(Placer):
    """Says at once what a real run learns from NetBox's answer, or from its next round."""

    def _give_way(self, rival: Progress) -> Answer:
        msg = f"The place overlaps the one that {rival.claim.label} asks for. Ask for another value."
        return BerthError(NetBoxReason.VALUE_TAKEN, msg)

    def _may_skip_look(self, progress: Progress, parent: Record) -> bool:
        return False

    def _left_to_netbox(self, parent: Record, lowest: IPRange) -> Placement:
        return Placement(parent, lowest, is_prediction=True)

    def _free_in(self, parent: Record, wanted: int) -> list[IPRange]:
        if self.kind is ADDRESS and wanted > _SURE_PAGE:
            return parents.free(self.context, self.kind, parent, [record.span for record in self._avoided(parent)])
        return super()._free_in(parent, wanted)

    def _no_room(self, progress: Progress, candidates: Sequence[Record], served: set[int]) -> NoRoom | None:
        raise self._exhausted(progress.claim, candidates)
