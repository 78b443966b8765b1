"""What tenants hold, in the shape of ``tenant_result``, from their marks alone. Nothing is written."""

from __future__ import annotations

import difflib
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from .._core import clock
from .._core.engine.outcome import Status
from .._core.engine.stage import Section
from .._core.errors import BerthError
from .._core.netbox.client import NetBox
from .._core.reasons import Reason
from .._core.task import report
from .._core.task.context import Context
from .._core.task.report import Result
from .._core.task.sources import CLUSTER, NETBOX, Sources
from .._netbox.model.kinds import RecordKind
from .._netbox.model.marks import Mark
from .._netbox.model.records import Record, RecordFinder
from .._netbox.stage import KINDS
from .._outputs.stage import SECTION as OUTPUTS
from .._tenants import homes
from .._tenants.inventory.name_prefix import NamePrefix
from .._tenants.sections import SECTIONS
from . import netbox
from .cluster import Cluster
from .model import Found
from .reasons import LookupReason

_Items = Mapping[Section, Sequence[Found]]


class Holdings:
    """One read of the servers, for these tenants. Without ``keys``, each server that is given is read whole."""

    def __init__(self, context: Context, tenants: Collection[str], keys: Collection[str] | None) -> None:
        self._context = context
        wanted = [section for section in SECTIONS if keys is None or section.key in keys]
        sources = Sources.of(context, None if keys is None else set(map(_source, wanted)))
        self.warnings = [f"{sentence} Name the sections to silence this." for sentence in sources.left_out]
        self._sections = [section for section in wanted if _source(section) in sources.read]
        self._records: dict[str | None, list[Record]] = defaultdict(list)
        for record in self._read_records():
            self._records[record.tenant].append(record)
        self._cluster = Cluster(context, tenants) if CLUSTER in sources.read else None
        self._objects: dict[str, dict[Section, list[Found]]] = defaultdict(lambda: defaultdict(list))
        for section in self._sections:
            for found in self._cluster.read(section) if self._cluster and section.in_cluster else ():
                self._objects[found.tenant][section].append(found)
        self._wants_cluster = any(section.in_cluster for section in wanted)

    def _read_records(self) -> list[Record]:
        """Every claim's record, as NetBox cannot search for a tenant's mark."""
        names = [section.netbox_kind for section in self._sections]
        kinds = [kind for kind in KINDS if kind.name in names]

        def read(kind: RecordKind) -> list[Record]:
            return list(RecordFinder(self._context, kind).hashed(fields=f"{kind.brief_fields},tenant"))

        return [record for part in self._context.map(read, kinds) for record in part]

    def result(self, tenant: str, prefix: NamePrefix, *, allow_missing: bool) -> Result:
        """Raises for a tenant that lives in another cluster, or that holds nothing."""
        items = self._items(tenant)
        made = self._cluster.made_namespaces.get(tenant, []) if self._cluster else []
        result: Result = {"name": tenant, "namespace": _namespace(items, made), "changed": False, "failed": False}
        if not (items or made):
            msg = self._why_nothing(tenant)
            if not allow_missing:
                raise BerthError(LookupReason.UNKNOWN_TENANT, msg)
            return result | {"status": str(Status.ABSENT), "reason": str(Reason.ABSENT), "msg": msg}
        troubles = []
        for section, found in items.items():
            for each in sorted(found, key=lambda each: _precedence(each, tenant, result["namespace"])):
                path = self._place(result, section, each, prefix)
                if each.outcome.status != Status.READY:
                    troubles.append((path, each.outcome))
        troubles.sort(key=lambda trouble: trouble[1].status != Status.FAILED)
        return result | {
            "status": str(troubles[0][1].status if troubles else Status.READY),
            "failed": any(outcome.status == Status.FAILED for _, outcome in troubles),
            "reason": str(troubles[0][1].reason if troubles else Reason.READY),
            "msg": self._context.secrets.scrub("\n".join(f"{path}: {outcome.msg}" for path, outcome in troubles)),
        }

    def named_after(self, tenant: str) -> str:
        """The name that the tenant's objects have, as far as its records say. A rename leaves it as it was."""
        return next((mark.named_after for mark in self._marks(tenant) if mark.named_after), tenant)

    def _marks(self, tenant: str | None) -> list[Mark]:
        ours = (record for record in self._records.get(tenant, ()) if record.is_of(self._context.installation))
        return [record.mark for record in ours if record.mark]

    def _items(self, tenant: str) -> _Items:
        ours = [record for record in self._records.get(tenant, ()) if record.is_of(self._context.installation)]
        records = self._of_this_cluster(tenant, homes.live(ours))
        items = {}
        for section in self._sections:
            of_kind = [record for record in records if record.kind.name == section.netbox_kind]
            found = self._objects[tenant][section] if section.in_cluster else list(netbox.claims(of_kind))
            if found:
                items[section] = found
        return items

    def _of_this_cluster(self, tenant: str, records: Sequence[Record]) -> Sequence[Record]:
        """Another cluster's records are a namesake's. If all are, this cluster cannot show what the tenant holds."""
        if not self._wants_cluster:
            return records
        identity = self._cluster.identity if self._cluster else None
        home_of = {record: home for record in records if (home := homes.cluster_of(record))}
        elsewhere = {record: home for record, home in home_of.items() if not (identity and identity.is_home(home))}
        if elsewhere and len(elsewhere) == len(home_of):
            found = f"{identity.server} is another" if identity else "no cluster is given"
            fix = "Use that cluster's kubeconfig, or name only NetBox's sections."
            where = next(iter(elsewhere.values())).describe()
            raise BerthError(Reason.WRONG_CLUSTER, f"Tenant {tenant} lives in {where}, and {found}. {fix}")
        return [record for record in records if record not in elsewhere]

    def _place(self, result: Result, section: Section, found: Found, prefix: NamePrefix) -> str:
        """Put an item into the result, and give its path. One whose place is taken goes to ``others``."""
        values = {**dict.fromkeys(section.capability.returns), **found.outcome.values}
        item = report.item(self._context, found.name, prefix.removed(replace(found.outcome, values=values)))
        within, key, path = result, section.key, section.key
        if section.by_name:
            within, key = result.setdefault(section.key, {}), found.name.removeprefix(prefix.text)
            path = f"{section.key}.{key}"
        if key in within:
            result.setdefault("others", []).append({"section": section.key, **item})
            return "others"
        within[key] = item["outputs"] if section is OUTPUTS else item
        return path

    def _why_nothing(self, tenant: str) -> str:
        places = []
        if any(not section.in_cluster for section in self._sections):
            places.append(f"NetBox at {self._context.shared(NetBox).url}")
        if self._cluster:
            places.append(f"the cluster at {self._cluster.identity.server}")
        keys = ", ".join(section.key for section in self._sections)
        what = "nothing" if len(self._sections) == len(SECTIONS) else f"nothing under {keys}"
        lead = f"Tenant {tenant} of Berth installation {self._context.installation} holds {what}"
        return f"{lead} in {' or in '.join(places)}. {self._hint(tenant)}"

    def _hint(self, tenant: str) -> str:
        for other in self._records:
            if other != tenant and any(tenant in (mark.named_after, mark.renaming) for mark in self._marks(other)):
                return f"It was renamed to {other}."
        marks = [record.mark for record in self._records.get(tenant, ()) if record.mark]
        if others := sorted({mark.installation for mark in marks} - {self._context.installation}):
            return f"Installation {others[0]} has a tenant of that name; set installation if you mean that one."
        if ends := [mark.until for mark in marks if mark.until]:
            return f"Its values were released, and are on hold until {clock.stamp(max(ends))}."
        if marks:
            return "Its values were released, and NetBox only preserves their records."
        known = {*filter(None, self._records), *(self._cluster.made_namespaces if self._cluster else ())}
        if close := difflib.get_close_matches(tenant, sorted(known - {tenant}), n=1, cutoff=0.7):
            return f"Did you mean {close[0]}?"
        return "Check the name and the connection, or onboard it first."


def _source(section: Section) -> str:
    return CLUSTER if section.in_cluster else NETBOX


def _namespace(items: _Items, made: Sequence[str]) -> str | None:
    """No mark names a tenant's namespace, so it is the one with most of its items. One that Berth made counts too."""
    counts = Counter([*made, *(each.namespace for found in items.values() for each in found if each.namespace)])
    return counts.most_common(1)[0][0] if counts else None


def _precedence(found: Found, tenant: str, namespace: str | None) -> tuple[bool, bool, str, str]:
    """Of two items with one place in the result, the one that the role would have made gets it."""
    return found.namespace not in ("", namespace), found.name != tenant, found.name, found.namespace
