"""The options of the claim modules, read into claims."""

from __future__ import annotations

import hashlib
import json
import re
from dataclasses import replace
from datetime import timedelta
from ipaddress import ip_interface, ip_network
from typing import Any

from .._core import addresses
from .._core.durations import duration
from .._core.engine.capability import ITEM_OPTIONS
from .._core.errors import InvalidInput
from .._core.kube import names
from .._core.kube.connection import KUBE_OPTIONS
from .._core.libraries import optional
from .._core.task.options import Options, Params, as_prefix_length, as_text
from .model.kinds import ADDRESS, PREFIX, RANGE, NumberKind, RecordKind
from .model.marks import OPENING, Mark
from .spec import Claim, Content, Interface, Lock, Source, restoration_hash

with optional():
    from netaddr import IPRange

LARGEST_RANGE = 65536
_TEXT = {"type": "str"}
_OF_ANY_KIND: Options = ITEM_OPTIONS | {
    **dict.fromkeys(("namespace", "previous_name", "tenant", "description", "comments"), _TEXT),
    "custom_fields": {"type": "dict"},
    "tags": {"type": "list", "elements": "str"},
    "preserve_in_netbox": {"type": "bool"},
    "release_after": _TEXT,
    "force": {"type": "bool", "default": False},
    "create_tenant": {"type": "bool", "default": False},
    "on_change": {"type": "str", "choices": ["refuse", "keep", "replace"], "default": "refuse"},
}
_OF_IP_KINDS: Options = _OF_ANY_KIND | {
    **dict.fromkeys(("parent_prefix", "vrf"), _TEXT),
    "lock": {
        "type": "dict",
        "options": KUBE_OPTIONS
        | {
            "namespace": {"type": "str", "default": "netbox-operator-system"},
            "timeout": {"type": "int", "default": 90},
        },
    },
}
OPTIONS: dict[RecordKind, Options] = {
    ADDRESS: _OF_IP_KINDS
    | dict.fromkeys(("parent_range", "address", "dns_name"), _TEXT)
    | {
        "reserve_first": {"type": "int"},
        "mask": {"type": "str", "choices": ["host", "parent"]},
        "interface": {
            "type": "dict",
            "options": {"name": {"type": "str", "required": True}, "device": _TEXT, "virtual_machine": _TEXT},
        },
    },
    PREFIX: _OF_IP_KINDS
    | dict.fromkeys(("prefix_length", "prefix", "site"), _TEXT)
    | {"parent_prefix_selector": {"type": "dict"}},
    RANGE: _OF_IP_KINDS | {"size": {"type": "int"}, "start_address": _TEXT},
}
_SOURCES = ("parent_prefix", "parent_range", "parent_prefix_selector")


def options_of(kind: RecordKind) -> Options:
    if isinstance(kind, NumberKind):
        return _OF_ANY_KIND | {kind.parent_option: _TEXT}
    return OPTIONS[kind]


def prefix_span(text: str, field: str) -> IPRange:
    """Read a prefix in any spelling; host bits are dropped, as NetBox's own search does."""
    cidr = re.sub(r"\s*/\s*", "/", text.strip())
    try:
        if "/" in cidr and "%" not in cidr:
            return addresses.of_prefix(str(ip_network(cidr, strict=False)))
    except ValueError:
        pass
    raise InvalidInput(f"{field} {text[:60]!r} is not a prefix; write it like 10.20.0.0/22 or 2001:db8::/64.")


def address_span(text: str, field: str) -> tuple[IPRange, int | None]:
    """An address, and its mask if it has one."""
    try:
        address = ip_interface(text.strip())
    except ValueError:
        raise InvalidInput(f"{field} {text[:60]!r} is not an address; write it like 10.20.0.5.") from None
    mask = address.network.prefixlen if "/" in text else None
    return addresses.numbered(address.version, int(address), int(address)), mask


def range_span(text: str, field: str) -> IPRange:
    if text.count("-") != 1:
        raise InvalidInput(f"{field} {text[:100]!r} is not a range; write it like 10.20.0.10-10.20.0.50.")
    start, end = (address_span(part, field)[0] for part in text.split("-"))
    if start.version != end.version:
        raise InvalidInput(f"{field} {text} mixes IPv4 and IPv6. Use one family.")
    if start.first > end.first:
        raise InvalidInput(f"{field} {text} is reversed. Put the lower address first.")
    return IPRange(start[0], end[0])


def _selector_as_typed(params: Params) -> dict[str, str]:
    return {
        key: str(value).lower() if isinstance(value, bool) else as_text(value, f"parent_prefix_selector.{key}")
        for key, value in (params.get("parent_prefix_selector") or {}).items()
    }


def _selector(params: Params) -> tuple[tuple[str, str], ...]:
    selector = {key.strip(): value.strip() for key, value in _selector_as_typed(params).items()}
    if blank := [key for key, value in selector.items() if not value]:
        raise InvalidInput(f"parent_prefix_selector.{blank[0]} is empty. Give it a value or remove it.")
    if "family" in selector:
        if (version := selector["family"].lower().removeprefix("ipv")) not in ("4", "6"):
            raise InvalidInput("parent_prefix_selector.family must be IPv4 or IPv6.")
        selector["family"] = f"IPv{version}"
    return tuple(sorted(selector.items()))


def _source_of_numbers(kind: NumberKind, params: Params) -> Source | None:
    slug = _stripped(params, kind.parent_option) or ""
    if not slug and params["state"] == "absent":
        return None
    if not re.fullmatch(r"[\w-]{1,100}", slug, re.ASCII):
        raise InvalidInput(f"{kind.parent_option} must be the parent's slug in NetBox.")
    return Source(kind.parent_kind, slug=slug)


def _source(kind: RecordKind, params: Params) -> Source | None:
    if isinstance(kind, NumberKind):
        return _source_of_numbers(kind, params)
    given = [name for name in _SOURCES if params.get(name)]
    if len(given) > 1:
        raise InvalidInput(f"{' and '.join(given)} exclude each other. Keep one.")
    if not given:
        if params["state"] == "absent":
            return None
        raise InvalidInput(f"{' or '.join(name for name in _SOURCES if name in OPTIONS[kind])} is required.")
    if params["parent_prefix"]:
        return Source(PREFIX, prefix_span(params["parent_prefix"], "parent_prefix"), params["parent_prefix"])
    if params.get("parent_range"):
        return Source(RANGE, range_span(params["parent_range"], "parent_range"))
    return Source(selector=_selector(params))


def _reserve_first(claim: Claim, count: int) -> int:
    if count < 0:
        raise InvalidInput("reserve_first cannot be negative.")
    parent = claim.source.span if claim.source else None
    if claim.content and parent and count >= parent.size:
        raise InvalidInput(f"reserve_first leaves none of the {parent.size} addresses of {claim.source}. Lower it.")
    return count


def _with_address(claim: Claim, params: Params) -> Claim:
    if params["reserve_first"] and not params["address"]:
        return replace(claim, reserve_first=_reserve_first(claim, params["reserve_first"]))
    if not params["address"]:
        return claim
    value, mask = address_span(params["address"], "address")
    return replace(claim, value=value, value_mask=mask)


def _with_length(claim: Claim, params: Params) -> Claim:
    value = prefix_span(params["prefix"], "prefix") if params["prefix"] else None
    if params["prefix_length"] is None:
        if value is None and claim.content:
            raise InvalidInput("prefix_length is required.")
        return replace(claim, value=value, length=addresses.prefix_length(value) if value else None)
    length = as_prefix_length(params["prefix_length"], "prefix_length")
    if value and addresses.prefix_length(value) != length:
        raise InvalidInput(f"prefix {params['prefix']} does not have prefix_length {length}. Drop one of them.")
    parent = claim.source.span if claim.source else None
    least, most = (addresses.prefix_length(parent) + 1, addresses.bits(parent)) if parent else (1, 128)
    if not least <= length <= most:
        raise InvalidInput(f"prefix_length is {length}; for {claim.source or 'a prefix'} use {least} to {most}.")
    return replace(claim, value=value, length=length)


def _with_size(claim: Claim, params: Params) -> Claim:
    size = params["size"]
    if size is None:
        if claim.content:
            raise InvalidInput("size is required.")
        return claim
    if not 2 <= size <= LARGEST_RANGE:
        raise InvalidInput(f"size is {size}; use 2 to {LARGEST_RANGE}.")
    if not params["start_address"]:
        return replace(claim, size=size)
    start, mask = address_span(params["start_address"], "start_address")
    if start.first + size > 1 << addresses.bits(start):
        raise InvalidInput(f"{size} addresses do not fit after start_address {start[0]}.")
    return replace(claim, size=size, value=IPRange(start[0], start[0] + (size - 1)), value_mask=mask)


def _interface(raw: Params | None) -> Interface | None:
    if raw is None:
        return None
    if bool(raw["device"]) == bool(raw["virtual_machine"]):
        raise InvalidInput("interface needs either device or virtual_machine.")
    return Interface(raw["name"].strip(), (raw["device"] or raw["virtual_machine"]).strip(), not raw["device"])


def _stripped(params: Params, name: str) -> str | None:
    return str(params[name]).replace("\r\n", "\n").strip() if params.get(name) else None


def read_content(params: Params) -> Content:
    if Mark.find(params["comments"] or ""):
        raise InvalidInput(f"comments has a line that starts with {OPENING!r}, which is Berth's own. Remove it.")
    dns_name = _stripped(params, "dns_name")
    if dns_name and (len(dns_name) > 255 or not re.fullmatch(r"([\w-]+|\*)(\.[\w-]+)*\.?", dns_name, re.ASCII)):
        raise InvalidInput(f"dns_name {dns_name[:80]!r} is not valid; use letters, digits, '-', '_' and '.'.")
    return Content(
        tenant=_stripped(params, "tenant"),
        site=_stripped(params, "site"),
        description=_stripped(params, "description"),
        comments=_stripped(params, "comments"),
        dns_name=dns_name and dns_name.lower(),
        interface=_interface(params.get("interface")),
        mask=params.get("mask"),
        tags=tuple(dict.fromkeys(tag.strip() for tag in params["tags"] or () if tag.strip())),
        custom_fields=params["custom_fields"] or {},
    )


def _lock(raw: Params | None) -> Lock | None:
    if raw is None:
        return None
    if raw["timeout"] < 0:
        raise InvalidInput("lock.timeout cannot be negative.")
    connection = {name: raw[name] for name in KUBE_OPTIONS if raw[name] is not None}
    return Lock(
        names.dns_label(raw["namespace"], "lock.namespace"), raw["timeout"], json.dumps(connection, default=str)
    )


def hold_time(text: str | None, field: str) -> timedelta | None:
    """None for a release at once, which "none" and 0 ask for."""
    if text is None or text.strip().lower() == "none":
        return None
    return duration(text, field) or None


def _hashes(claim: Claim, params: Params) -> tuple[str, ...]:
    """The tidy spelling's hash, then those that netbox-operator may have made from this or a like input."""
    if claim.source is None:
        return ()
    if claim.source.slug:  # netbox-operator claims no numbers, so there is only one spelling.
        parts = [claim.namespace, claim.name, claim.source.slug, _stripped(params, "tenant")]
        return (hashlib.sha1(json.dumps(parts).encode(), usedforsecurity=False).hexdigest(),)
    parent = str(claim.source) if claim.source.span else ""
    amount = f"/{claim.length}" if claim.kind is PREFIX else str(claim.size)
    tenant = params["tenant"] or ""
    tidy: dict[str, Any] = {"parent": parent, "tenant": tenant.strip(), "selector": dict(claim.source.selector)}
    typed = {"parent": claim.source.typed or parent, "tenant": tenant, "selector": _selector_as_typed(params)}
    spellings = (tidy, typed, tidy | {"parent": parent.upper()})
    hashes = (restoration_hash(claim.kind, claim.namespace, claim.name, amount=amount, **s) for s in spellings)
    return tuple(dict.fromkeys(hashes))


def hashes_under(claim: Claim, netbox_tenant: str) -> tuple[str, ...]:
    """The hashes that the claim would have with another NetBox tenant."""
    selector = dict(claim.source.selector) if claim.source else {}
    return _hashes(claim, {"tenant": netbox_tenant, "parent_prefix_selector": selector})


def _check_inside_parent(claim: Claim) -> None:
    kind, value = claim.kind, claim.value
    parent = claim.source.span if claim.source else None
    if value is None or parent is None:
        return
    is_the_parent = kind is PREFIX and value == parent
    if value not in parent or is_the_parent:
        raise InvalidInput(f"The {kind.name} {kind.text(value)} does not lie inside its parent {claim.source}.")


def parse(kind: RecordKind, params: Params) -> Claim:
    claim = Claim(
        kind=kind,
        namespace=names.dns_label(params["namespace"], "namespace"),
        name=names.dns_name(params["name"], "name"),
        installation=params["installation"],
        hashes=(),
        content=read_content(params) if params["state"] == "present" else None,
        source=_source(kind, params),
        vrf=_stripped(params, "vrf"),
        part_of=params["part_of"] and names.label_value(params["part_of"], "part_of"),
        preserve=params["preserve_in_netbox"],
        adopt=params["adopt"],
        adopts_unmarked=params.get("adopts_unmarked", False),
        on_change=params["on_change"],
        lock=_lock(params.get("lock")),
        release_after=hold_time(params["release_after"], "release_after"),
        force=params["force"],
        create_tenant=params["create_tenant"],
        by_role=params.get("by_role", False),
    )
    if kind.is_ip:
        claim = {ADDRESS: _with_address, PREFIX: _with_length, RANGE: _with_size}[kind](claim, params)
        _check_inside_parent(claim)
    claim = replace(claim, hashes=_hashes(claim, params))
    if params["previous_name"] is None:
        return claim
    previous = replace(claim, name=names.dns_name(params["previous_name"], "previous_name"))
    if previous.name == claim.name:
        raise InvalidInput("previous_name equals name. Remove it.")
    return replace(claim, previous=replace(previous, hashes=_hashes(previous, params)))
