"""What one round of a claim must tell the next."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..._core.errors import BerthError
from ..._core.reasons import Reason
from ..model.records import Record
from ..spec import Claim

LONGEST_LIST = 100  # Longer lists are no faster, and hold NetBox's lock for all its users.


@dataclass(eq=False)
class Progress:
    """How far this run has come with a claim. Safety never rests on it: any run may be killed and lose it."""

    claim: Claim
    record: Record | None = None
    """What the claim is told. In check mode a new one has no id."""

    # Looking for a place.
    parent: Record | None = None
    """Where this run looked for a new value."""
    open_ranges: tuple[Record, ...] = ()
    """Ranges in the parent that the new value may lie in, though that is worth a warning."""
    awaits_lease: bool = False
    """It goes on only under its parent's Lease."""
    was_refused_room: bool = False
    """NetBox found no room for a list with this claim in it."""
    misses: int = 0
    """Times that Berth saw no room for it."""
    lost_races: int = 0
    """Times that another run took its place."""

    # Creating the record.
    created: bool = False
    """This run has sent a request that may have created a record."""
    picked_by_netbox: bool = False
    """That request left the place to NetBox."""
    in_doubt: bool = False
    """That request had no clear answer, and no read has yet shown that it created nothing."""
    stored: Record | None = None
    """What NetBox said that it created, until that is known to be gone. It is never reported as the claim's value."""
    refusal: BerthError | None = None
    """Why NetBox created nothing. Final, unless the next read finds the claim's record."""
    list_limit: int = LONGEST_LIST
    """Halved whenever NetBox refuses a list with this claim in it and does not say for which entry."""
    duplicates: int = 0
    """Times that its value was seen to be another record's as well."""
    unconfirmed: Record | None = None
    """The record that this run last tried to confirm."""
    tenant_refusals: int = 0
    """Times that NetBox would not create the claim's NetBox tenant."""

    # Changing records.
    denied: set[int] = field(default_factory=set)
    """The ids of the records for which NetBox has answered 403 or 404."""
    conflicts: int = 0
    """Times that NetBox has answered 409."""

    @property
    def title(self) -> str:
        """Of the claim's changes."""
        return f"NetBox {self.claim}"

    def contended(self) -> BerthError:
        msg = f"Other writers kept getting in the way of {self.claim}. Run again, or set lock."
        return BerthError(Reason.CONTENDED, msg)
