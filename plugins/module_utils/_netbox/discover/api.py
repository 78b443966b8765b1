"""How NetBox's records become claims. One with a hash names its claim, and ``hand_made.py`` decides on the rest."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from ..._core.engine.finds import Discoverer, Find, KnownTenant, cluster_named_by
from ..._core.engine.reader import Reader
from ..._core.kube.kinds import Obj, dig
from ..._core.kube.marks.ownership import MOVING, Owner
from ..model.kinds import RecordKind
from ..model.records import Record, losers
from ..operator.kinds import FAMILIES
from . import claims
from .hand_made import NO_PARENT, Evidence, Sections, title_of
from .records import Records

_OTHER_HASH = "Its hash was made from other settings than these. A run keeps the value, and writes a new hash."


def discoverer(sections: Sections) -> Discoverer:
    return Discoverer(partial(_finds, sections), partial(_related, sections))


def _finds(sections: Sections, reader: Reader) -> Iterator[Find]:
    """The records of Berth's claims and of netbox-operator's."""
    records = reader.context.shared(Records.read)
    for gap in records.gaps:
        reader.note_gap(gap)
    for kind, known in records.known.items():
        hashed = [record for record in known if record.hash and record.claim]
        lost, resources = losers(hashed), _resources(reader, kind)
        for record in hashed:
            if not (record.unconfirmed or record.is_dormant or record.id in lost):
                find = claimed_find(sections[kind], record, records.parents)
                yield _with_resource(find, resources.get((find.namespace, find.name)))


def claimed_find(section: str, record: Record, parents: claims.Parents) -> Find:
    mark, label = record.mark, str(record.claim)
    namespace, _, name = label.partition("/")
    find = Find(section, title_of(record), namespace, name, None)
    if mark:
        owner = Owner(mark.installation, section, name, mark.tenant)
        find = replace(find, owner=owner, home=mark.home, protected=mark.protected)
        find = replace(find, named_after=mark.named_after, renaming=mark.renaming)
    if source := claims.hashed_source(record, label, parents):
        return replace(find, options=claims.options_of(record, source, parents))
    if source := claims.nearest_source(record, parents):
        return replace(find, options=claims.options_of(record, source, parents), doubts=(_OTHER_HASH,))
    return replace(find, doubts=(NO_PARENT,))


def _resources(reader: Reader, kind: RecordKind) -> dict[tuple[str, str], Obj]:
    """netbox-operator's resources for this kind of record."""
    [family] = [family for family in FAMILIES if family.record is kind]
    return {(obj["metadata"]["namespace"], obj["metadata"]["name"]): obj for obj in reader.all(family.child)}


def _with_resource(find: Find, resource: Obj | None) -> Find:
    """A resource keeps in the cluster what a claim of Berth's keeps in its mark."""
    if resource is None or find.options is None or (find.owner and find.owner.tenant):
        return find
    preserves = {"preserve_in_netbox": True} if dig(resource, "spec", "preserveInNetbox") is True else {}
    doubt = f"A resource of netbox-operator's holds it. Before adopting it, see {MOVING}."
    options = {**find.options, **preserves}
    return replace(find, options=options, cluster=cluster_named_by(resource), doubts=(*find.doubts, doubt))


def _related(sections: Sections, reader: Reader, tenants: Sequence[KnownTenant]) -> Iterator[Find]:
    """The records that were made by hand, and what is odd about the others."""
    records = reader.context.shared(Records.read)
    if not (records.known and tenants):
        return
    known = [record for found in records.known.values() for record in found]
    evidence = Evidence(tenants, records.netbox_tenants(), known, records.parents)
    for gap in records.gaps:
        reader.note_gap(gap)
    known += records.unhashed_addresses(evidence.address_filters)
    yield from evidence.finds(sections, known)
