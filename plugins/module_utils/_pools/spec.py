"""The options of pools and of claims, and their parsed forms."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from .._core.engine.capability import ITEM_OPTIONS
from .._core.errors import InvalidInput
from .._core.kube import names
from .._core.kube.kinds import Obj, Ref
from .._core.kube.marks.ownership import Owner
from .._core.libraries import optional
from .._core.task.options import Options, Params, as_prefix_length
from . import shorthands
from .kinds import CLAIM_COMPONENT, MOVE, PAUSED, POOL_COMPONENT, POOL_KIND, PREVIOUS_NAME, REQUESTED, Key
from .model import addresses, layout
from .model.layout import Layout

with optional():
    from netaddr import IPAddress

SCOPES = ["namespace", "cluster"]
TYPES = ["address", "prefix"]
_ENTRIES = {"type": "list", "elements": "str"}
_MOST_ENTRIES = 10_000
_SHARED: Options = ITEM_OPTIONS | {
    "namespace": {"type": "str"},
    "labels": {"type": "dict"},
    "annotations": {"type": "dict"},
}
POOL_OPTIONS: Options = _SHARED | {
    "scope": {"type": "str", "choices": SCOPES, "default": "namespace"},
    "addresses": _ENTRIES,
    "prefix": {"type": "raw"},
    "gateway": {"type": "str"},
    "excluded_addresses": _ENTRIES,
    "reserve_first": {"type": "int", "default": 0},
    "allocate_reserved_addresses": {"type": "bool", "default": False},
    "reuse_grace_period": {"type": "int", "default": 0},
    "prefixes": _ENTRIES,
    "allocation_prefix_length": {"type": "raw"},
    "excluded_prefixes": _ENTRIES,
    "paused": {"type": "bool"},
}
CLAIM_OPTIONS: Options = _SHARED | {
    "pool": {"type": "str"},
    "pool_scope": {"type": "str", "choices": SCOPES, "default": "namespace"},
    "pool_type": {"type": "str", "choices": TYPES},
    "address": {"type": "str"},
    "cluster_name": {"type": "str"},
    "previous_name": {"type": "str"},
    "force": {"type": "bool", "default": False},
}
# For each type of pool, the option behind each field of its spec.
FIELDS = {
    "address": {
        "addresses": "addresses",
        "prefix": "prefix",
        "gateway": "gateway",
        "excludedAddresses": "excluded_addresses",
        "allocateReservedIPAddresses": "allocate_reserved_addresses",
        layout.GRACE: "reuse_grace_period",
    },
    "prefix": {
        "prefixes": "prefixes",
        "allocationPrefixLength": "allocation_prefix_length",
        "gateway": "gateway",
        "excludedPrefixes": "excluded_prefixes",
    },
}


@dataclass(frozen=True)
class PoolSpec:
    ref: Ref
    owner: Owner | None
    """None for a custom resource that ``reconcile`` serves as it stands."""
    adopt: bool = False
    wanted: Obj | None = None
    """None means absent. Within it, None marks a field that must not be there."""
    layout: Layout | None = None


class Request(NamedTuple):
    """The address that a claim asks for."""

    address: IPAddress
    length: int | None

    @classmethod
    def parse(cls, text: str, field: str) -> Request:
        try:
            if "/" in text:
                return cls(*addresses.split_cidr(text))
            return cls(addresses.parse_address(text), None)
        except ValueError as error:
            raise InvalidInput(f"{field} {text[:100]!r} is not valid: {error}.") from None

    def __str__(self) -> str:
        return addresses.text(self.address) + ("" if self.length is None else f"/{self.length}")


class Planned(NamedTuple):
    """What a saved plan predicted for a claim. Unlike a request, it is not stored."""

    request: Request
    gateway: str | None


@dataclass(frozen=True)
class ClaimSpec:
    key: Key
    owner: Owner | None
    """None for a custom resource that ``reconcile`` serves as it stands."""
    present: bool = False
    pools: tuple[Ref, ...] = ()
    """The pools that the options can mean, the likelier first."""
    adopt: bool = False
    request: Request | None = None
    cluster_name: str | None = None
    metadata: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    force: bool = False
    """Release the address even if a LoadBalancer Service uses it."""
    planned: Planned | None = None
    previous: Key | None = None
    """The claim whose address it takes over."""

    @property
    def keys(self) -> tuple[Key, ...]:
        """The claims that its plan looks at."""
        return (self.key, self.previous) if self.previous else (self.key,)

    @property
    def tenant(self) -> str | None:
        return self.owner.tenant if self.owner else None

    @property
    def makes_claim(self) -> bool:
        """Whether a missing claim is created. ``reconcile`` never does that."""
        return self.present and self.owner is not None

    def is_foreign(self, claim: Obj) -> bool:
        """Whether the stored claim is someone else's, and is not being adopted."""
        if self.owner is None or self.owner.owns(claim):
            return False
        return not ((self.adopt or self.owner.adopts(claim)) and self.present)


def _metadata(params: Params) -> Obj:
    return {
        "labels": names.label_map(params["labels"], "labels"),
        "annotations": names.annotation_map(params["annotations"], "annotations"),
    }


def _field(option: str, params: Params) -> object:
    """The option's value as it is stored, or None if the field is left out."""
    value = params[option]
    if option in ("prefix", "allocation_prefix_length"):
        return None if value is None else as_prefix_length(value, option)
    if isinstance(value, list):
        if len(value) > _MOST_ENTRIES:
            raise InvalidInput(f"{option} has {len(value)} entries; the limit is {_MOST_ENTRIES}. Use ranges.")
        return [addresses.tidy(entry) for entry in value] or None
    if isinstance(value, str):
        return addresses.tidy(value) or None
    return value or None


def _pool_fields(pool_type: str, params: Params) -> Obj:
    own = FIELDS[pool_type]
    for option in (option for fields in FIELDS.values() for option in fields.values()):
        if params[option] and option not in own.values():
            raise InvalidInput(f"{option} does not go with {next(iter(own))}: a pool hands out addresses or prefixes.")
    fields = {name: _field(option, params) for name, option in own.items()}
    if pool_type == "address":
        return shorthands.spelled_out(fields, params["reserve_first"])
    if params["reserve_first"]:
        raise InvalidInput("reserve_first does not go with prefixes. Use excluded_prefixes.")
    if shorthands.is_gateway_word(fields["gateway"]):
        raise InvalidInput(f"gateway: {fields['gateway']} does not go with prefixes. Write the gateway's address.")
    if fields["allocationPrefixLength"] is None:
        fields["allocationPrefixLength"] = layout.DEFAULT_LENGTH
    return fields


def parse_pool(params: Params) -> PoolSpec:
    name = names.dns_name(params["name"], "name")
    pool_type = "prefix" if params["prefixes"] else "address"
    kind = POOL_KIND[params["scope"], pool_type]
    if kind.namespaced and params["namespace"] is None:
        raise InvalidInput("namespace is required, unless scope is cluster.")
    ref = kind.ref(names.dns_label(params["namespace"], "namespace") if kind.namespaced else None, name)
    owner = Owner.parse(POOL_COMPONENT, name, params)
    if params["state"] == "absent":
        return PoolSpec(ref, owner)
    fields, metadata = _pool_fields(pool_type, params), _metadata(params)
    if params["paused"] is not None:
        metadata["annotations"][PAUSED] = "true" if params["paused"] else None
    wanted = {"metadata": metadata, "spec": fields}
    return PoolSpec(ref, owner, params["adopt"], wanted, layout.parse(kind, fields, FIELDS[pool_type]))


def parse_claim(params: Params) -> ClaimSpec:
    namespace, name = names.dns_label(params["namespace"], "namespace"), names.dns_name(params["name"], "name")
    present = params["state"] == "present"
    if present and params["pool"] is None:
        raise InvalidInput("pool is required with state: present.")
    pool = params["pool"] and names.dns_name(params["pool"], "pool")
    types = [params["pool_type"]] if params["pool_type"] else TYPES
    request = params["address"] and Request.parse(params["address"].strip(), "address")
    metadata = _metadata(params)
    metadata["labels"][MOVE] = ""  # An address moves only if its claim does.
    if request:
        metadata["annotations"][REQUESTED] = str(request)
    previous_name = params["previous_name"] and names.dns_name(params["previous_name"], "previous_name")
    if previous_name == name:
        raise InvalidInput("previous_name equals name. Remove it.")
    if previous_name:
        metadata["annotations"][PREVIOUS_NAME] = previous_name
    return ClaimSpec(
        key=(namespace, name),
        owner=Owner.parse(CLAIM_COMPONENT, name, params),
        present=present,
        pools=tuple(POOL_KIND[params["pool_scope"], type_].ref(namespace, pool) for type_ in types if pool),
        adopt=params["adopt"],
        request=request,
        cluster_name=params["cluster_name"] and names.label_value(params["cluster_name"], "cluster_name"),
        metadata=metadata,
        force=params["force"],
        previous=(namespace, previous_name) if previous_name and present else None,
    )


def as_planned(spec: ClaimSpec, values: Mapping[str, Any]) -> ClaimSpec:
    """The claim, bound to the address in these values. They have none if the running provider is to choose it."""
    address = values.get("address")
    if not spec.present or address is None:
        return spec
    request = Request.parse(str(address), "The plan's address")
    return replace(spec, planned=Planned(request, values.get("gateway")))
