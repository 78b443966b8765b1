"""Turn names into NetBox's ids, asking once for a whole batch."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from contextlib import suppress
from functools import cached_property

from ..._core.errors import BerthError, InvalidInput, RequestFailed
from ..._core.kube.kinds import dig
from ..._core.netbox.answers import Refused
from ..._core.netbox.client import NetBox, Row
from ..._core.task.options import suggest
from ..reasons import NetBoxReason
from ..spec import Claim, Interface
from . import storable
from .custom import Value
from .kinds import RecordKind

TENANTS = "tenancy/tenants"
NO_ID_YET = -1
"""Stands for the id of a tenant that check mode has predicted."""
# An interface's application, its field for the host, the hosts' endpoint, and its model.
_OF_DEVICE = ("dcim", "device", "devices", "interface")
_OF_VIRTUAL_MACHINE = ("virtualization", "virtual_machine", "virtual-machines", "vminterface")


class Lookup:
    """Rows by the value of one field. A failed read is remembered, so only the claims that need it fail."""

    def __init__(self, netbox: NetBox, path: str, key: str, fields: str = "") -> None:
        self._netbox, self._path, self._key, self._fields = netbox, path, key, fields or f"id,{key}"
        self._known: dict[str, list[Row] | BerthError] = {}

    def load(self, names: Iterable[str | None]) -> None:
        new = [name for name in dict.fromkeys(names) if name and name not in self._known]
        self._known |= {name: [] for name in new if not storable.is_name(name)}
        self._read([name for name in new if name not in self._known])

    def forget(self, names: Iterable[str]) -> None:
        """Read these again when they are next asked for."""
        for name in names:
            self._known.pop(name, None)

    def learn(self, rows: Iterable[Row]) -> None:
        """Keep rows that NetBox has just created."""
        self._known |= {row[self._key]: [row] for row in rows}

    def _read(self, names: Sequence[str]) -> None:
        """If the request fails for what it asks, ask for each half, until the name at fault stands alone."""
        found: dict[str, list[Row]] = {name: [] for name in names}
        try:
            for row in self._netbox.list_by(self._path, self._fields, self._key, names):
                found.get(row[self._key], []).append(row)
        except RequestFailed as error:
            if len(names) > 1 and error.status not in (0, 429) and self._can_be_read():
                self._read(names[: len(names) // 2])
                self._read(names[len(names) // 2 :])
            else:
                self._known |= dict.fromkeys(found, error)
        else:
            self._known |= found

    def _can_be_read(self) -> bool:
        try:
            list(self._netbox.list(self._path, "id", {"id": 0}))
        except RequestFailed:
            return False
        return True

    def __getitem__(self, name: str) -> list[Row]:
        self.load([name])
        if isinstance(rows := self._known[name], BerthError):
            raise rows
        return rows


class _NameOrSlug:
    """Rows by their name or, if none has that name, by their slug."""

    def __init__(self, netbox: NetBox, path: str) -> None:
        self.by_name, self._by_slug = Lookup(netbox, path, "name"), Lookup(netbox, path, "slug")

    def load(self, texts: Iterable[str | None]) -> None:
        distinct = {text for text in texts if text}
        self.by_name.load(sorted(distinct))
        with suppress(BerthError):
            self._by_slug.load(sorted(text for text in distinct if not self.by_name[text]))

    def __getitem__(self, text: str) -> list[Row]:
        return self.by_name[text] or self._by_slug[text]


def _only(rows: Sequence[Row], noun: str, name: str, fix: str = "Give its slug, or rename all but one.") -> int:
    if not rows:
        msg = f"NetBox has no {noun} {storable.shown(name)} that the token may view. Check the name."
        raise BerthError(NetBoxReason(f"{noun.capitalize()}NotFound"), msg)
    if len(rows) > 1:
        ids = ", ".join(str(row["id"]) for row in rows)
        raise BerthError(
            NetBoxReason(f"{noun.capitalize()}Ambiguous"),
            f"NetBox has several of {noun} {name} (ids {ids}). {fix}",
        )
    return int(rows[0]["id"])


class Resolver:
    """Knows the objects that a record's fields may name, and the types of its custom fields."""

    def __init__(self, netbox: NetBox, kind: RecordKind, new_tenants: Container[str] = ()) -> None:
        self._netbox, self._kind, self._new_tenants = netbox, kind, new_tenants
        self._tenants = _NameOrSlug(netbox, TENANTS)
        self.tenants = self._tenants.by_name
        self._sites = _NameOrSlug(netbox, "dcim/sites")
        self._tags = _NameOrSlug(netbox, "extras/tags")
        self._interfaces: dict[Interface, list[Row]] = {}

    def load(self, asked: Sequence[tuple[Row, Claim]]) -> None:
        """Read ahead for ``resolve``."""
        bodies = [body for body, _ in asked]
        self.tenants.load(body.get("tenant") for body in bodies)
        self._tenants.load(body.get("tenant") for body, claim in asked if not claim.create_tenant)
        self._sites.load(body.get("site") for body in bodies)
        self._tags.load(tag for body in bodies for tag in body.get("tags", ()) if isinstance(tag, str))

    def tenant(self, name: str, *, or_slug: bool = True) -> int:
        if name in self._new_tenants:
            return NO_ID_YET
        return _only(self._tenants[name] if or_slug else self.tenants[name], "tenant", name)

    def _own_tenant(self, name: str, *, is_created: bool) -> int:
        """A record's tenant, which its claim could create. One that does means a name, and never another's slug."""
        try:
            return self.tenant(name, or_slug=not is_created)
        except BerthError as error:
            if error.reason != NetBoxReason.TENANT_NOT_FOUND:
                raise
            raise BerthError(error.reason, f"{error.msg.removesuffix('.')}, or set create_tenant: true.") from None

    def site(self, name: str) -> int:
        return _only(self._sites[name], "site", name)

    def _tag(self, tag: str | int) -> int:
        return tag if isinstance(tag, int) else _only(self._tags[tag], "tag", tag)

    def _assignment(self, interface: Interface | None, claim: Claim) -> Row:
        if interface is None:
            return {"assigned_object_type": None, "assigned_object_id": None}
        app, host, hosts, model = _OF_VIRTUAL_MACHINE if interface.virtual else _OF_DEVICE
        if not (storable.is_name(interface.host) and storable.is_name(interface.name)):
            self._interfaces[interface] = []
        if interface not in self._interfaces:
            try:
                rows = list(
                    self._netbox.list(f"{app}/interfaces", f"id,{host}", {host: interface.host, "name": interface.name})
                )
            except Refused as error:
                if error.status != 400:  # NetBox's answer to an unknown device.
                    raise
                rows = []
            self._interfaces[interface] = rows
        rows = self._interfaces[interface]
        tenant = claim.content and claim.content.tenant
        if len(rows) > 1 and tenant and (tenants := self._tenants[tenant]):
            query = {"name": interface.host, "tenant_id": [row["id"] for row in tenants]}
            own = {row["id"] for row in self._netbox.list(f"{app}/{hosts}", "id", query)}
            rows = [row for row in rows if row[host]["id"] in own] or rows
        fix = "Set tenant to the NetBox tenant of the one that is meant, or rename all but one."
        number = _only(rows, "interface", str(interface), fix)
        return {"assigned_object_type": f"{app}.{model}", "assigned_object_id": number}

    def resolve(self, body: Row, claim: Claim) -> Row:
        """The request's body for fields that name other objects."""
        resolved = dict(body)
        if "tenant" in body:
            resolved["tenant"] = body["tenant"] and self._own_tenant(body["tenant"], is_created=claim.create_tenant)
        if "site" in body:
            resolved |= {"scope_type": "dcim.site", "scope_id": self.site(resolved.pop("site"))}
        if "tags" in body:
            resolved["tags"] = list(dict.fromkeys(map(self._tag, body["tags"])))
        if "interface" in body:
            resolved |= self._assignment(resolved.pop("interface"), claim)
        return resolved

    @cached_property
    def _types(self) -> dict[str, str] | BerthError:
        try:
            rows = self._netbox.list("extras/custom-fields", "id,name,type", {"object_type": self._kind.object_type})
            return {row["name"]: dig(row, "type", "value") for row in rows}
        except BerthError as error:
            return error

    def typed(self, name: str, raw: object, option: str) -> Value:
        if isinstance(self._types, BerthError):
            raise self._types
        if name not in self._types:
            hint = suggest(name, self._types) if self._types else "Create it in NetBox."
            raise InvalidInput(
                f"{option}.{storable.shown(name)} is not a custom field of {self._kind.object_type}. {hint}"
            )
        return Value.read(self._types[name], raw, f"{option}.{name}")

    def custom_fields(self, claim: Claim) -> dict[str, Value]:
        """The claim's own custom fields. The hash is never among them: Berth's value overrides a user's."""
        given = claim.content.custom_fields if claim.content else {}
        return {
            key: self.typed(key, raw, "custom_fields") for key, raw in given.items() if key != self._netbox.hash_field
        }
