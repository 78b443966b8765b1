"""Read claims and the use of parents, for ``netbox_claim_info`` and the audit. Nothing here writes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import chain
from typing import Any

from .._core import addresses, clock
from .._core.kube import names
from .._core.task.context import Context
from .._core.task.options import Options
from .._core.task.report import Result
from .model import content, marks, parents, room
from .model.kinds import PREFIX, RecordKind
from .model.records import Record, RecordFinder, losers
from .options import prefix_span
from .stage import KINDS

LOSER = "loser"
OPTIONS: Options = {
    "kinds": {"type": "list", "elements": "str", "choices": [kind.name for kind in KINDS]},
    **{name: {"type": "str"} for name in ("namespace", "name", "part_of", "vrf")},
    "parent_prefixes": {"type": "list", "elements": "str"},
}


@dataclass(frozen=True)
class Holding:
    """A record that carries a hash."""

    record: Record
    state: str
    """live, released (preserved, with no claim), held, or what a run left half-way: unconfirmed or loser."""

    @property
    def is_settled(self) -> bool:
        return self.state in (marks.LIVE, marks.RELEASED, marks.HELD)

    def report(self) -> dict[str, Any]:
        record, mark = self.record, self.record.mark
        namespace, _, name = (record.claim or "").partition("/")
        return {
            "kind": record.kind.name,
            "namespace": namespace or None,
            "name": name or None,
            "state": self.state,
            "installation": mark and mark.installation,
            "part_of": mark and mark.tenant,
            "preserve_in_netbox": bool(mark and mark.preserve),
            "held_until": clock.stamp(mark.until) if mark and mark.until else None,
            "hash": record.hash,
            "tenant": content.view(record.row)["tenant"],
            **content.values(record.kind, record.row, mark.parent if mark else None),
        }


@dataclass(frozen=True)
class Usage:
    """Counted in addresses. A child prefix uses all of its own."""

    prefix: str
    vrf: str | None
    size: int
    used: int


def _judged(records: Sequence[Record]) -> list[Holding]:
    lost = losers(records)
    return [Holding(record, LOSER if record.id in lost else record.state) for record in records]


def holdings(context: Context, kinds: Iterable[RecordKind] = KINDS) -> list[Holding]:
    """Every record that carries a hash, of any installation and of netbox-operator."""

    def of_kind(kind: RecordKind) -> list[Holding]:
        return _judged(list(RecordFinder(context, kind).hashed()))

    return list(chain.from_iterable(context.map(of_kind, list(kinds))))


def _usage(context: Context, parent: Record) -> Usage:
    cidr = parents.network_of(parent)
    children = RecordFinder(context, PREFIX).where({"within": cidr} | parents.scope(parent), "id,vrf,prefix")
    blocks = [child.span for child in children]
    whole = parent.span if blocks else parents.usable(parent)
    free = addresses.gaps(whole, [*blocks, *room.taken(context, [parent], populated_only=True)[parent.id]])
    return Usage(cidr, parent.vrf, whole.size, whole.size - sum(gap.size for gap in free))


def usage(context: Context, prefixes: Iterable[str], vrf: str | None = None) -> list[Usage]:
    """One entry for each VRF that has the prefix; none for a prefix that NetBox lacks."""
    cidrs = [PREFIX.text(prefix_span(prefix, "parent_prefixes")) for prefix in prefixes]
    found = RecordFinder(context, PREFIX).among("prefix", cidrs, {}, parents.PREFIX_FIELDS)
    return context.map(lambda parent: _usage(context, parent), [parent for parent in found if parent.in_vrf(vrf)])


def _named(context: Context, kind: RecordKind, head: str) -> list[Holding]:
    """Found by description, but judged by hash: the winner's description may have been edited."""
    finder = RecordFinder(context, kind)
    return _judged(finder.by_hash([record.hash for record in finder.by_head([head]) if record.hash]))


def _find(context: Context, kinds: Sequence[RecordKind], wanted: Mapping[str, str]) -> list[Holding]:
    """The holdings that may match. A namespace narrows the read, as every description starts with it."""
    if "namespace" not in wanted:
        return holdings(context, kinds)
    head = f"{wanted['namespace']}/"
    if "name" in wanted:
        head = marks.head(head + wanted["name"])
    return list(chain.from_iterable(context.map(lambda kind: _named(context, kind, head), kinds)))


def run(context: Context) -> Result:
    params = context.params
    kinds = [kind for kind in KINDS if params["kinds"] is None or kind.name in params["kinds"]]
    checks = {"namespace": names.dns_label, "name": names.dns_name, "part_of": names.label_value}
    wanted = {key: check(params[key], key) for key, check in checks.items() if params[key]}
    vrf = params["vrf"] and params["vrf"].strip()
    used = usage(context, params["parent_prefixes"] or (), vrf)
    claims = []
    for holding in _find(context, kinds, wanted):
        if not (holding.is_settled and holding.record.in_vrf(vrf)):
            continue
        claim = holding.report()
        if claim["installation"] in (None, context.installation) and wanted.items() <= claim.items():
            claims.append(claim)
    claims.sort(key=lambda claim: (claim["kind"], claim["namespace"] or "", claim["name"] or "", claim["id"]))
    return {
        "changed": False,
        "claims": claims,
        "usage": [asdict(entry) | {"free": entry.size - entry.used} for entry in used],
    }
