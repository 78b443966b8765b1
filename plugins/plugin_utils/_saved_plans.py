"""The run's ``tenant_plan`` and ``tenant_plan_out``: read once, and kept across the batches of hosts."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..module_utils._core import clock
from ..module_utils._core.errors import BerthError, InvalidInput
from ..module_utils._core.task.context import Mode
from ..module_utils._core.task.report import Result
from ..module_utils._tenants import fleet
from ..module_utils._tenants.inventory import selection
from ..module_utils._tenants.saved import applying, document, reading, saving
from ..module_utils._tenants.saved.model import SavedPlan
from ..module_utils._tenants.saved.reasons import refused, some
from ..module_utils._tenants.tenant_run import TenantRun
from ._local_action import plain
from ._notes import Notes
from ._variables import Variables, unreadable

_PLAN, _PLAN_OUT = _NAMES = ("tenant_plan", "tenant_plan_out")
_ANOTHER_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_MOST_HOPS = 10
_UNSET = object()
_RUN = Notes("run")


@dataclass
class SavedPlans:
    """Without either variable, it serves tenants as usual and costs nothing."""

    as_written: tuple[Any, ...]
    to_apply: SavedPlan | None = None
    paths: Sequence[Path] = ()
    to_save: SavedPlan | None = None
    error: BerthError | None = None
    """Why no tenant may be served."""

    @classmethod
    def read(cls, variables: Variables, inventories: Sequence[str]) -> SavedPlans:
        plans = cls(_as_written(variables))
        try:
            given = _given_plan(variables) if _PLAN in variables else _UNSET
            if given is not _UNSET:
                plans.to_apply = reading.load(given)
            if _PLAN_OUT in variables and (names := variables[_PLAN_OUT]) is not None:
                plans.paths = saving.targets(names, inventories=inventories, applied=reading.path_in(given))
                plans.to_save = plans._saved_so_far(is_limited="ansible_limit" in variables)
        except BerthError as error:
            plans.error = error
        return plans

    def _saved_so_far(self, *, is_limited: bool) -> SavedPlan:
        """What earlier batches and plays of this run have saved to the same files."""
        if earlier := _RUN.peek(self._note):
            return document.from_data(earlier)
        if self.to_apply:
            return SavedPlan(self.to_apply.made_at, is_limited=is_limited or self.to_apply.is_limited)
        return SavedPlan(clock.now().replace(microsecond=0), is_limited=is_limited)

    @property
    def _note(self) -> str:
        return f"plan for {list(map(str, self.paths))}"

    def serve(
        self, hosts: Iterable[tuple[str, Variables]], mode: Mode, stages: Collection[str], *, no_log: bool
    ) -> tuple[list[TenantRun], list[Result]]:
        """One batch's runs, and the results of the expired holds."""
        if self.to_save and not (mode.check or self.to_apply):
            msg = "tenant_plan_out needs --check. Without it, this run would make the changes before any review."
            self.error, self.to_save = InvalidInput(msg), None
        if self.to_save:
            mode = replace(mode, as_of=self.to_save.made_at)
        runs = fleet.gather(self._checked(hosts), mode)
        holds = applying.serve(self.to_apply, runs, stages) if self.to_apply else fleet.serve(runs, stages)
        for run in runs:
            selection.note_unserved(run, stages)
        if self.to_save:
            self.to_save = self.to_save.with_batch(runs, holds, stages, is_hidden=no_log)
        return runs, holds

    def _checked(self, hosts: Iterable[tuple[str, Variables]]) -> Iterator[tuple[str, Variables]]:
        """One host's variables are read for all. Another's own plan must not be passed over in silence."""
        for name, variables in hosts:
            try:
                if self.error:
                    raise self.error
                if _as_written(variables) != self.as_written:
                    raise InvalidInput(f"{' and '.join(_NAMES)} must be the same for all tenants. Set them with -e.")
            except BerthError as error:
                yield name, unreadable(error)
            else:
                yield name, variables

    @property
    def warnings(self) -> list[str]:
        if not (self.to_save and self.to_save.collisions):
            return []
        pairs = some([" and ".join(pair) for pair in self.to_save.collisions])
        return [
            f"The plan gives one value to {pairs}, as they were previewed apart. If they draw from one prefix or "
            "pool, only the first will get it. Plan without serial, and with the linear strategy."
        ]

    def save(self) -> dict[str, str]:
        """Write the files, and give the artifacts. A later batch writes them again, with all tenants so far."""
        if self.to_save is None:
            return {}
        saving.write(self.to_save, self.paths)
        _RUN.leave(self._note, document.to_data(self.to_save))
        return saving.artifacts(self.to_save)


def _as_written(variables: Variables) -> tuple[Any, ...]:
    return tuple(variables.as_written(name) if name in variables else _UNSET for name in _NAMES)


def _given_plan(variables: Variables) -> Any:
    """A path may be a template. A plan holds users' text, so it is never templated, even by way of another variable."""
    name = _PLAN
    for _ in range(_MOST_HOPS):
        written = variables.as_written(name)
        if written is None or reading.is_plan_itself(written):
            return written if isinstance(written, str) else plain(written, _PLAN)
        other = _ANOTHER_VARIABLE.fullmatch(written.strip()) if isinstance(written, str) else None
        if not (other and other[1] in variables):
            break
        name = other[1]
    try:
        return variables[name]
    except BerthError as error:
        raise refused(error.msg) from None
