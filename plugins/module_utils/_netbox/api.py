"""The three NetBox claim capabilities."""

from __future__ import annotations

from collections import defaultdict
from functools import partial

from .._core.capability import Capability, Owned
from .._core.context import Context
from . import marks
from .allocator import converge
from .kinds import ADDRESS, PREFIX, RANGE, Kind
from .options import OPTIONS, parse
from .records import Table
from .spec import Claim


def owned(kind: Kind, context: Context) -> list[Owned[Claim]]:
    """Losers and unconfirmed records count, so that offboarding clears up after a killed run. Released ones do not."""
    hashes: dict[tuple[str, str], set[str]] = defaultdict(set)
    for record in Table(context, kind).hashed(fields=kind.brief_fields):
        mark = record.mark
        if mark and mark.tenant and mark.installation == context.installation and mark.state != marks.RELEASED:
            hashes[mark.tenant, mark.claim].add(str(record.hash))
    found = []
    for (tenant, label), keys in hashes.items():
        namespace, _, name = label.partition("/")
        removal = Claim(kind, namespace, name, context.installation, tuple(sorted(keys)), part_of=tenant)
        found.append(Owned(tenant, namespace, name, removal))
    return found


def _capability(kind: Kind) -> Capability[Claim]:
    return Capability(
        plural="claims",
        options=OPTIONS[kind],
        required=("name", "namespace"),
        parse=partial(parse, kind),
        identity=lambda claim: f"The {claim}",
        converge=converge,
        returns=kind.returns,
        owned=partial(owned, kind),
        needs=("netaddr",),
    )


ADDRESSES = _capability(ADDRESS)
PREFIXES = _capability(PREFIX)
RANGES = _capability(RANGE)
