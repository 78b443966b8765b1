"""Check mode's view of NetBox: what was read, changed by the writes that were predicted since."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence

from ..._core.errors import BerthError
from ..._core.libraries import optional
from ..._core.netbox.client import Row
from ..._core.task.context import Context
from ..model import choice, marks, room, storable
from ..model.forecast import forecast_of, is_new
from ..model.kinds import ADDRESS, RecordKind
from ..model.records import FEW_PARENTS, Record, RecordFinder, UnusableField
from ..model.utilized import Utilized
from ..reasons import NetBoxReason
from .ipam import Ipam
from .placement import Answer, Candidates, NoRoom, Placement, Placer
from .progress import Progress

with optional():
    from netaddr import IPRange

_SURE_PAGE = 50  # NetBox cuts its list of free addresses at its page size, which is not known but never this small.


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
        self._forecast = forecast_of(context)
        self._with_new_record: set[Progress] = set()
        self._replaced: list[Record] = []

    def show(self, progress: Progress, before: Record | None, after: Record | None) -> None:
        """Take note of a predicted write. None means "no record"."""
        self._shown[progress] = [record for record in self._shown[progress] if record is not before]
        if after:
            self._shown[progress].append(after)
            self.predicted.add(after)
        if self.kind.is_ip:
            self._tell_other_claims(progress, before, after)

    def _tell_other_claims(self, progress: Progress, before: Record | None, after: Record | None) -> None:
        if before and after:
            self._forecast.change(after)
        elif after:
            self._with_new_record.add(progress)
            self._forecast.create(after)
        elif before and progress in self._with_new_record:
            self._replaced.append(before)
        elif before:
            self._forecast.delete(before)

    def end_batch(self) -> None:
        """Free the replaced values. A real run gives them up only after it has placed the batch's claims."""
        for record in self._replaced:
            self._forecast.delete(record)

    def _records(self, batch: Sequence[Progress]) -> dict[Progress, list[Record]]:
        if unread := [progress for progress in batch if progress not in self._shown]:
            self._forecast.forget(self.kind, {key for progress in unread for key in progress.claim.hashes})
            self._shown.update(super()._records(unread))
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
        return _Predictor(self.finder, self.utilized, self._check_names)

    def _check_names(self, progress: Progress) -> None:
        """Raise what creating the claim's record would raise before anything is sent."""
        fields = self.wanted(progress, None, marks.LIVE)
        if progress.claim.create_tenant and fields.get("tenant"):
            storable.check_tenant_name(fields["tenant"])
            if not self.resolver.tenants[fields["tenant"]]:
                del fields["tenant"]
        self.resolver.resolve(fields, progress.claim)


class _Predictor(Placer):
    """Says at once what a real run learns from NetBox's answer, or from its next round."""

    def __init__(self, finder: RecordFinder, utilized: Utilized, check_names: Callable[[Progress], None]) -> None:
        super().__init__(finder, utilized)
        self._check_names = check_names

    def _in_order(self, batch: Candidates) -> list[Progress]:
        """NetBox gets one parent's list after the other. That matters where one parent lies in another."""
        if any(len(candidates) != 1 for candidates in batch.values()):
            return super()._in_order(batch)
        turns = {number: turn for turn, number in enumerate(dict.fromkeys(parent.id for (parent,) in batch.values()))}
        in_order = super()._in_order(batch)
        chosen = [progress for progress in in_order if self._is_chosen(progress, batch[progress])]
        picked = [progress for progress in in_order if not self._is_chosen(progress, batch[progress])]
        return [*chosen, *sorted(picked, key=lambda progress: turns[batch[progress][0].id])]

    def _first_with_room(self, progress: Progress, candidates: Sequence[Record]) -> Placement | None:
        """NetBox picks nothing for a claim that is never sent, so the next one gets that value."""
        if len(candidates) == 1 and not self._must_choose(progress.claim, candidates[0]):
            self._check_names(progress)
        return super()._first_with_room(progress, candidates)

    def _give_way(self, progress: Progress, rival: Progress) -> Answer:
        msg = f"The place overlaps the one that {rival.claim.label} asks for."
        if progress.claim.planned:
            return choice.plan_changed(progress.claim, msg)
        msg += " Ask for another value."
        return BerthError(NetBoxReason.VALUE_TAKEN, msg)

    def _may_skip_look(self, progress: Progress, parent: Record) -> bool:
        return False

    def _left_to_netbox(self, parent: Record, lowest: IPRange) -> Placement:
        return Placement(parent, lowest, is_prediction=True)

    def _is_listed(self, parent: Record) -> bool:
        if super()._is_listed(parent) or is_new(parent) or len(self._demand) > FEW_PARENTS:
            return True
        if room.to_be_freed(self.context, self.kind, parent):
            return True
        return self.kind is ADDRESS and self._wanted_of(parent) > _SURE_PAGE

    def _no_room(self, progress: Progress, candidates: Sequence[Record], served: set[int]) -> NoRoom | None:
        raise self._exhausted(progress.claim, candidates)
