"""Keep an offboarding from a tenant whose marks do not all carry the name that it goes by."""

from __future__ import annotations

from collections.abc import Sequence

from ..._core.errors import BerthError
from ..._core.task.context import Context
from ..._netbox.model.records import Record
from .. import belongings, homes
from ..reasons import TenantReason
from ..renaming import notes, refusals
from ..renaming.guard import is_here
from ..renaming.inventory import VARIABLE
from .departure import Departure


def look(context: Context, departures: Sequence[Departure]) -> None:
    """Note a rename that is half done or not begun. It uses only what the offboarding has read."""
    has_netbox = any(departure.netbox_error is None for departure in departures)
    marked = belongings.in_netbox(context).marked if has_netbox else ()
    renaming = [record for record in marked if record.mark and record.mark.renaming]
    for departure in departures:
        with departure.run.guarded(VARIABLE):
            in_netbox = notes.of_records(record for record in renaming if is_here(record, departure.identity))
            refusals.check_finished(departure.run.tenant.name, [*departure.renames, *in_netbox])
            _check_begun(departure, marked)


def _check_begun(departure: Departure, marked: Sequence[Record]) -> None:
    """Raise if the tenant has nothing only because all of it still carries its old name."""
    name, previous = departure.run.tenant.name, departure.run.tenant.previous_name
    if previous is None or departure.has_objects or departure.own:
        return
    old = [record for record in homes.live(marked) if record.tenant == previous]
    if departure.has_old_name_in_cluster or any(is_here(record, departure.identity) for record in old):
        msg = (
            f"All is still marked as {previous}'s. Run onboard for {name} first, "
            f"or remove the variable and offboard {previous}."
        )
        raise BerthError(TenantReason.RENAME_UNFINISHED, msg)
