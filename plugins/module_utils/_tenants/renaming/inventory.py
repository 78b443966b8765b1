"""Hold each ``tenant_previous_name`` against the inventory's other hosts. Asks no server."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from ..._core.engine.outcome import Outcome
from ..._core.errors import BerthError, InvalidInput
from ..._core.task.options import is_unset
from ..inventory.selection import GROUP
from ..reasons import TenantReason
from ..tenant_run import TenantRun

VARIABLE = "tenant_previous_name"


class PreviousNames:
    """It reads the variable alone, so that a mistake in a host's others does not let the old name be offboarded."""

    def __init__(self) -> None:
        self._heirs: dict[str, list[str]] = defaultdict(list)
        self._group: Sequence[str] | None = None
        """All of the inventory's tenants, also those that ``--limit`` leaves out."""

    def read(self, host: str, variables: Mapping[str, Any]) -> None:
        with suppress(BerthError):  # The host's own run reports it.
            given = variables.get(VARIABLE) if VARIABLE in variables else None
            if is_unset(given) or str(given).strip() == host:
                return
            self._heirs[str(given).strip()].append(host)
            if self._group is None and "groups" in variables:
                self._group = variables["groups"].get(GROUP, ())

    def refuse_conflicts(self, runs: Sequence[TenantRun]) -> None:
        listed = {*(self._group or ()), *(run.tenant.name for run in runs if run.tenant.listed)}
        for run in runs:
            tenant = run.tenant
            if tenant.absent:
                refusal = self.refusal_to_offboard(tenant.name)
            else:
                refusal = self._refusal_to_rename(tenant.previous_name, listed) if tenant.previous_name else None
            if refusal:
                run.note(VARIABLE, Outcome.of(refusal))

    def refusal_to_offboard(self, name: str) -> BerthError | None:
        """Offboarding the old name would remove what the new one is to get."""
        if name not in self._heirs:
            return None
        msg = (
            f"{self._heirs[name][0]} has {VARIABLE}: {name}, so {name} is not offboarded. A rename needs no "
            f"offboarding. Once it is finished, replace that variable with tenant_named_after: {name}."
        )
        return BerthError(TenantReason.RENAME_REFUSED, msg)

    def _refusal_to_rename(self, previous: str, listed: set[str]) -> BerthError | None:
        heirs = self._heirs[previous]
        if len(heirs) > 1:
            return InvalidInput(f"Both {heirs[0]} and {heirs[1]} give the name {previous}. Set it on one host only.")
        if previous not in listed:
            return None
        return InvalidInput(
            f"The inventory still lists {previous}. Remove that host, without offboarding it. If it is a new tenant "
            f"and the rename is finished, replace this variable with tenant_named_after: {previous}."
        )
