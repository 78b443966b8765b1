"""The NetBox claim capabilities."""

from __future__ import annotations

from functools import partial

from .._core.engine.capability import Capability, Owned
from .._core.task.context import Context
from . import tenancy
from .allocate.allocator import converge
from .model.kinds import ADDRESS, PREFIX, RANGE, RecordKind
from .model.records import RecordFinder
from .options import options_of, parse
from .planned import as_planned
from .spec import Claim


def owned(kind: RecordKind, context: Context) -> list[Owned[Claim]]:
    """The claims that this installation has for tenants.

    Losers and unconfirmed records count, as a killed run may leave them. Preserved and held ones do not.
    """
    found = RecordFinder(context, kind).hashed(fields=kind.brief_fields)
    ours = [record for record in found if record.is_of(context.installation)]
    records = [record for record in ours if record.tenant and not record.is_dormant]
    removals = (tenancy.removal(context.installation, group) for group in tenancy.by_claim(records))
    return [Owned(str(claim.part_of), claim.namespace, claim.name, claim) for claim in removals]


def claims_of(kind: RecordKind) -> Capability[Claim]:
    """The capability that claims records of this kind."""
    return Capability(
        plural="claims",
        options=options_of(kind),
        required=("name", "namespace"),
        parse=partial(parse, kind),
        identity=lambda claim: f"The {claim}",
        converge=converge,
        returns=(*kind.returns, "held_until"),
        owned=partial(owned, kind),
        needs=("netaddr",),
        as_planned=as_planned if kind.is_ip else None,
    )


ADDRESSES = claims_of(ADDRESS)
PREFIXES = claims_of(PREFIX)
RANGES = claims_of(RANGE)
