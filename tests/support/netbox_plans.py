"""Situations for the NetBox planners in plain words, and their decisions in plain words. No server is involved.

The tables in tests/unit/netbox know only ``claim``, ``record`` and the runners. All that depends on the planners'
signatures is here. Records are listed oldest first, so a record's place in its list is its id.
"""

from dataclasses import replace
from datetime import UTC, datetime
from ipaddress import ip_network
from unittest.mock import patch

from ansible_collections.berth.infra.plugins.module_utils._core import addresses
from ansible_collections.berth.infra.plugins.module_utils._core.engine import driver
from ansible_collections.berth.infra.plugins.module_utils._core.engine.capability import Owned
from ansible_collections.berth.infra.plugins.module_utils._core.errors import BerthError
from ansible_collections.berth.infra.plugins.module_utils._core.home import Home
from ansible_collections.berth.infra.plugins.module_utils._core.netbox.client import NetBox
from ansible_collections.berth.infra.plugins.module_utils._core.task.context import Context, Mode
from ansible_collections.berth.infra.plugins.module_utils._core.task.options import validate
from ansible_collections.berth.infra.plugins.module_utils._netbox.allocate import allocator
from ansible_collections.berth.infra.plugins.module_utils._netbox.allocate import decision as plan
from ansible_collections.berth.infra.plugins.module_utils._netbox.allocate.checks import use
from ansible_collections.berth.infra.plugins.module_utils._netbox.allocate.create import Create
from ansible_collections.berth.infra.plugins.module_utils._netbox.allocate.ipam import Ipam
from ansible_collections.berth.infra.plugins.module_utils._netbox.allocate.job import jobs_for
from ansible_collections.berth.infra.plugins.module_utils._netbox.allocate.writes import Update
from ansible_collections.berth.infra.plugins.module_utils._netbox.model import content, dormant, marks
from ansible_collections.berth.infra.plugins.module_utils._netbox.model.custom import Value
from ansible_collections.berth.infra.plugins.module_utils._netbox.model.kinds import ADDRESS, IP_KINDS, PREFIX, RANGE
from ansible_collections.berth.infra.plugins.module_utils._netbox.model.records import Record
from ansible_collections.berth.infra.plugins.module_utils._netbox.options import OPTIONS, parse
from ansible_collections.berth.infra.plugins.module_utils._netbox.planned import as_planned
from ansible_collections.berth.infra.plugins.module_utils._netbox.spec import Restriction, Tenancy
from ansible_collections.berth.infra.plugins.module_utils._tenants.onboarding import relocation
from ansible_collections.berth.infra.plugins.module_utils._tenants.tenant import Item
from tests.support.netbox import OPERATOR_SIGNATURE

PARENT = "10.0.0.0/24"
_HASH_FIELD = "hash"
_VRF_IDS = {"red": 1, "blue": 2}
_WARNINGS = {
    "could be given twice": "not kept back",
    "lies outside": "outside the parent",
    "takes over": "taken over",
    "was not released": "not released",
    "Remove previous_name": "earlier name has its own",
    "Releasing the claim will delete it": "has another use",
    "A real run fails": "no parent yet",
}


# The builder


def claim(name="web", **options):
    """A claim by its module's options: of a prefix with ``prefix_length``, of a range with ``size``, else an address.

    The tenant role adds ``cluster`` (the connected one), ``moved_from``, ``protected``, ``kept_back`` (the runs
    ``first-last`` that a pool leaves to the claim) and ``planned`` (its values in a saved plan).
    """
    return {"name": name, "namespace": "acme", "parent_prefix": PARENT, **options}


def record(value, of=None, *, by="berth", state="live", vrf=None, mark=None, **fields):
    """An address, a prefix or a range ``first-last``, as the claim ``of`` left it. Without one it was made by hand.

    ``by="operator"`` gives netbox-operator's wording. ``mark`` has more keys for Berth's line, ``fields`` for the row.
    """
    return {"value": value, "of": of, "by": by, "state": state, "vrf": vrf, "mark": mark or {}, "fields": fields}


def _claim(words):
    options = dict(words)
    installation, cluster = options.pop("installation", "default"), options.pop("cluster", None)
    proven = frozenset(map(Home, filter(None, [options.pop("moved_from", None)])))
    protected = options.pop("protected", False)
    kept_back, planned = options.pop("kept_back", None), options.pop("planned", None)
    kind = PREFIX if "prefix_length" in options else RANGE if "size" in options else ADDRESS
    parsed = parse(kind, validate(OPTIONS[kind], options) | {"installation": installation})
    if kept_back is not None:
        spans = tuple(addresses.between(*run.split("-")) for run in kept_back)
        parsed = replace(parsed, restriction=Restriction(spans, "what the pool keeps back"))
    if planned is not None:
        parsed = as_planned(parsed, planned)
    if cluster is None:
        return parsed
    tenancy = Tenancy(parsed.namespace, Home(cluster), proven, protected)
    previous = parsed.previous and replace(parsed.previous, tenancy=tenancy)
    return replace(parsed, tenancy=tenancy, previous=previous)


def _place(value):
    if "/" in value:
        return PREFIX, {"prefix": value, "is_pool": False}
    kind = RANGE if "-" in value else ADDRESS
    ends = {name: f"{end}/24" for name, end in zip(kind.value_fields, value.split("-"), strict=True)}
    return kind, ends | ({"mark_populated": False} if kind is RANGE else {"dns_name": ""})


def _claimed(words):
    """The fields that show whose a record is, spelled as docs/reference/storage.md has them."""
    owner = _claim(words["of"])
    fields = {"custom_fields": {_HASH_FIELD: owner.hashes[0]}} | ({"mark_populated": True} if owner.size > 1 else {})
    if words["by"] == "operator":
        return fields | {"description": f"{owner.label} // {OPERATOR_SIGNATURE}", "comments": OPERATOR_SIGNATURE}
    keys = {
        "claim": owner.label,
        "installation": owner.installation,
        "tenant": owner.part_of,
        "preserve": owner.preserve and "true",
        "state": words["state"] != "live" and words["state"],
        "home": owner.tenancy and owner.tenancy.home,
        "protected": owner.tenancy and owner.tenancy.protected and "true",
    }
    line = " ".join(f"{key}={value}" for key, value in (keys | words["mark"]).items() if value)
    return fields | {"description": f"{owner.label} // managed by Berth", "comments": f"berth.infra: {line}"}


def _record(number, words):
    kind, place = _place(words["value"])
    vrf, fields = words["vrf"], dict(words["fields"])
    status = {"unconfirmed": "reserved", "held": "deprecated"}.get(words["state"], "active")
    row = {
        "id": number,
        "vrf": vrf and {"id": _VRF_IDS[vrf], "name": vrf},
        "status": {"value": fields.pop("status", status)},
        "description": "",
        "comments": "",
        "custom_fields": {_HASH_FIELD: None},
        "mark_utilized": False,
        "last_updated": "2026-01-01T00:00:00Z",
    }
    row |= place | (_claimed(words) if words["of"] else {})
    row["comments"] = f"{fields.pop('comments', '')}\n\n{row['comments']}".strip()
    row["custom_fields"] |= fields.pop("custom_fields", {})
    row["tags"] = [{"id": tag, "name": tag, "slug": tag.lower()} for tag in fields.pop("tags", ())]
    if tenant := fields.pop("tenant", None):
        row["tenant"] = {"name": tenant}
    if interface := fields.pop("interface", None):
        row["assigned_object"] = {"name": interface["name"], "device": {"name": interface["device"]}}
    return Record.of(kind, row | fields, _HASH_FIELD)


def _records(listed):
    return [_record(number, words) for number, words in enumerate(listed, start=1)]


class _NetBox:
    """Answers reads from a list of records, and filters by no VRF. It has no way to write."""

    hash_field = _HASH_FIELD

    honours_if_match = True

    def lacks(self, feature):
        return False

    def __init__(self, records):
        self.records = records

    def list(self, path, fields, query=None):
        for found in self.records:
            if found.kind.path == path and all(_matches(found, *entry) for entry in (query or {}).items()):
                yield found.row | {"children": len(self._inside(found, PREFIX))}

    def list_by(self, path, fields, name, values, query=None):
        return self.list(path, fields, {**(query or {}), name: [*values]})

    def available(self, path, limit):
        parent = self.records[int(path.split("/")[-2]) - 1]
        if path.endswith("available-prefixes"):
            free = [ip_network(parent.row["prefix"])]
            for child in (ip_network(found.row["prefix"]) for found in self._inside(parent, PREFIX)):
                free = [
                    rest
                    for block in free
                    for rest in (block.address_exclude(child) if block.overlaps(child) else [block])
                ]
            return [{"prefix": str(block)} for block in free]
        populated = [found for found in self._inside(parent, RANGE) if found.row["mark_populated"]]
        taken = [found.span for found in (*self._inside(parent, ADDRESS), *populated)]
        hosts = (addresses.between(str(host), str(host)) for host in ip_network(parent.row["prefix"]).hosts())
        return [ADDRESS.row(host) for host in hosts if not any(host in span for span in taken)][:limit]

    def _inside(self, parent, kind):
        return [r for r in self.records if r.kind is kind and r is not parent and r.span in parent.span]


def _matches(found, name, wanted):
    values = wanted if isinstance(wanted, list) else [wanted]
    if name in ("parent", "within"):
        spans = (addresses.of_prefix(cidr) for cidr in values)
        return any(found.span in span and (name == "parent" or span != found.span) for span in spans)
    if name in ("address", "prefix"):
        return found.kind.text(found.span) in values
    if name in ("id", "mark_populated", "mark_utilized"):
        return str(found.row[name]).lower() in map(str, values)
    return True  # Like NetBox, it ignores a filter that it does not know.


def _context(records, *, check=False, exact=False):
    context = Context({"installation": "default", "request_timeout": 1, "concurrency": 1}, Mode(check, exact=exact))
    context._shared[NetBox] = _NetBox(records)
    return context


# The runners


def _warned(warnings):
    return [f"warn: {next((said for key, said in _WARNINGS.items() if key in text), text)}" for text in warnings]


def _told(decision):
    """The writes in their order, the outcome, and the warnings. "release" deletes a value that may be in use."""
    words = [f"{'release' if gone in decision.releases else 'delete'} {gone}" for gone in decision.delete]
    words += [f"preserve {found}" for found in decision.preserve]
    words += [f"hold {found}" for found in decision.hold]
    words += [f"set aside {found}" for found in decision.set_aside]
    words += [f"still held {found}" for found in decision.on_hold]
    if decision.then == "create" and decision.releases:  # The allocator puts these off until the new value is there.
        return "; ".join(["create", *(f"later {write}" for write in words), *_warned(decision.warnings)])
    subject = decision.error.reason if decision.error else decision.record or ""
    return "; ".join([*words, f"{decision.then} {subject}".strip(), *_warned(decision.warnings)])


def decide(asked, found):
    """What becomes of a claim, given the records with its hash or its name."""
    return _told(plan.decide(_claim(asked), _records(found)))


def ask_for_place(asked, occupants):
    """What becomes of a claim for a given value, given the records that overlap it."""
    return _told(plan.adoption(_claim(asked), _records(occupants)))


def contest(ours, *, older=(), newer=()):
    """What becomes of an unconfirmed record, given its rivals with lower and with higher ids."""
    rivals = _records([*older, ours, *newer])
    own = rivals.pop(len(older))
    gone = plan.contest(own, rivals)
    return "; ".join("withdraw" if found is own else f"delete {found}" for found in gone) or "confirm"


def place(claims, in_netbox, *, check=False, exact=False, refused=False, looks=1, old=False):
    """Where each of these new claims goes.

    ``refused`` means that NetBox has answered that it has no room, and ``old`` that it ignores If-Match.
    """
    context = _context(_records(in_netbox), check=check, exact=exact)
    context.shared(NetBox).honours_if_match = not old
    jobs, batches = jobs_for(context, [_claim(asked) for asked in claims])
    for job in jobs:
        job.progress.was_refused_room = refused
    with (
        patch.object(Ipam, "_records", lambda ipam, batch: {progress: [] for progress in batch}),
        patch.object(Create, "send_all", staticmethod(lambda ipam, writes: [None] * len(writes))),
        patch.object(Update, "request", lambda write, ipam: write.record),
        patch.object(driver, "MOST_ROUNDS", driver.MOST_ROUNDS if check else looks),
        patch.object(driver, "back_off", lambda attempt: 0),
    ):
        allocator._drive(*batches, jobs)
    return ["; ".join([_placed(job), *_warned(job.warnings)]) for job in jobs]


def predict(batches, in_netbox):
    """What one run in check mode tells the claims of these batches, which it serves one after the other."""
    records = _records(in_netbox)
    context = _context(records, check=True, exact=True)

    def of_claims(ipam, batch):
        own = [found for found in records if found.kind is ipam.kind]
        return {progress: [found for found in own if found.claim == progress.claim.label] for progress in batch}

    with patch.object(Ipam, "_records", of_claims):
        jobs = [job for batch in batches for job in allocator.serve(context, [*map(_claim, batch)])]
    return [_predicted(job) for job in jobs]


def _predicted(job):
    outcome = job.result
    assert not outcome.traceback, outcome.traceback
    if outcome.status == "failed":
        return f"fail {outcome.reason}"
    return str(job.progress.record or outcome.status)


def _placed(job):
    write = job.sent[0].write if job.sent else None
    if job.outcome and job.outcome.status == "failed":
        return f"fail {job.outcome.reason}"
    if isinstance(write, Update):
        return f"adopt {write.record}"
    if not isinstance(write, Create):
        return job.outcome.status if job.outcome else "look again"
    placement = write.placement
    if placement.span is None:
        return f"NetBox picks in {placement.parent}"
    return f"{'propose' if placement.needs_confirming else 'predict'} {job.claim.kind.text(placement.span)}"


def release_values(values, others, **options):
    """Whether each of these values may go, when its claim is released with these options and with ``force``."""
    records = _records([*values, *others])
    claims = [_claim(words["of"] | options | {"state": "absent", "force": True}) for words in values]
    releases = [use.Release(*pair) for pair in zip(claims, records, strict=False)]
    use.check(_context(records), releases)
    return [release.refusal.reason if release.refusal else "released" for release in releases]


def _written(body, asked, stored):
    """A body with Berth's line under "mark", people's comments under "comments", and the hash by whose it is."""
    shown = dict(body)
    if "comments" in shown:
        text, _, line = shown.pop("comments").rpartition(marks.OPENING)
        shown |= {"mark": line.strip()} | ({"comments": text.strip()} if text.strip() else {})
    custom = dict(shown.pop("custom_fields", {}))
    if written := custom.pop(_HASH_FIELD, None):
        known = {stored and stored.hash: "unchanged", asked.hashes[0]: "the claim's"}
        shown["hash"] = known.get(written, "no claim's")
    if shown.get("interface"):
        shown["interface"] = str(shown["interface"])
    return shown | ({"custom_fields": custom} if custom else {})


def fields_to_write(asked, stored):
    """What a claim writes to its record, or to a new one if ``stored`` is None. Custom fields are of the type text."""
    parsed, found = _claim(asked), stored and _record(1, stored)
    custom = {name: Value.read("text", raw, name) for name, raw in parsed.content.custom_fields.items()}
    return _written(content.wanted(parsed, found, custom, _HASH_FIELD), parsed, found)


def fields_to_retire(how, stored):
    """What is written to "preserve" a record, to "hold" it until February 2026, or to "set aside" a held one."""
    parsed, found = _claim(stored["of"]), _record(1, stored)
    bodies = {
        "preserve": lambda: dormant.preserved(found),
        "hold": lambda: dormant.held(parsed, found, datetime(2026, 2, 1, tzinfo=UTC)),
        "set aside": lambda: dormant.set_aside(found, _HASH_FIELD),
    }
    return _written(bodies[how](), parsed, found)


def relocate(claims, in_use):
    """What becomes of each of a tenant's claims, given all the tenant's live records, or the tenant's refusal."""
    parsed, records = [*map(_claim, claims)], _records(in_use)
    try:
        former = relocation.of_claims(parsed, records)
    except BerthError as error:
        return f"refuse {error.reason}"
    by_kind = {kind: [found for found in records if found.kind is kind] for kind in IP_KINDS}
    return [_told(plan.decide(relocation.with_former_namespace(c, former), by_kind[c.kind])) for c in parsed]


def relocate_item(namespace, existing, *, state="present"):
    """The tenant's refusal, if any, for its item "web" in this namespace, given its objects as namespace/name."""
    item = Item("web", {"namespace": namespace, "state": state}, "tenant_pools.web", "web")
    try:
        relocation.check_items([item], [Owned("acme", *place.split("/"), removal=None) for place in existing])
    except BerthError as error:
        return f"refuse {error.reason}"
    return "go on"
