"""What an item's result will look like, so that paths and options can be checked before any server is asked. Pure.

A sample has the result's keys and types, and the family and size that the item's options fix. Its values are made
up, and never reach a server. There are two variants, which differ in all that is made up.
"""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Any

from ..._core.errors import InvalidInput
from ..._core.task.options import as_dict, as_int, as_prefix_length
from ..._memcached.spec import Access
from .nodes import Node

VARIANTS = (0, 1)
_STARTS = {4: ("10.0.0.0", "172.16.0.0"), 6: ("fd00::", "2001:db8::")}
_LENGTHS = {4: (24, 16), 6: (64, 48)}
_WITH_FAMILY = ("parent_prefix", "parent_range", "prefix", "address", "start_address")
_STAMPS = ("2030-01-01T00:00:00Z", "2031-01-01T00:00:00Z")


def of(node: Node, variant: int, name_prefix: str) -> dict[str, Any]:
    """The values that a reference to this item can name."""
    text, number = ("one", "two")[variant], variant + 1
    host = f"{text}.example.com"
    made_up: dict[str, Any] = {
        "namespace": node.item.options["namespace"],
        "id": number,
        "counts": dict.fromkeys(("total", "used", "free", "out_of_range"), number),
        "host": host,
        "endpoint": f"{host}:443",
        "server": f"https://{host}:443",
        "image_match": bool(variant),
        **dict.fromkeys(("held_until", "token_expires_at", "certificates_expire_at"), _STAMPS[variant]),
        **_addresses(node.options, variant),
    }
    made_up["addresses"] = [made_up["ip"]]
    made_up["load_balancer"] = [{"ip": made_up["ip"], "hostname": host, "ports": [{"port": number, "protocol": text}]}]
    made_up["instances"] = {name.removeprefix(name_prefix): _instance(variant) for name in _instances(node.options)}
    return {"name": node.item.name} | {key: made_up.get(key, text) for key in node.section.capability.returns}


def _addresses(options: Mapping[str, Any], variant: int) -> dict[str, Any]:
    network = _network(options, variant)
    size = _number(options.get("size"), 2, 65536) or 8 * (variant + 1)
    first = network.network_address + (16, 64)[variant] * (network.num_addresses > 128)
    last = type(first)(min(int(first) + size - 1, (1 << first.max_prefixlen) - 1))
    return {
        "prefix": str(network),
        "parent_prefix": str(network.supernet() if network.prefixlen else network),
        "prefix_length": network.prefixlen,
        "size": size,
        **dict.fromkeys(("ip", "start_ip", "gateway"), str(first)),
        **dict.fromkeys(("address", "start_address"), f"{first}/{network.prefixlen}"),
        "end_ip": str(last),
        "end_address": f"{last}/{network.prefixlen}",
    }


def _network(options: Mapping[str, Any], variant: int) -> IPv4Network | IPv6Network:
    """The prefix that the item gives, or else one of its family and length, where the options say those."""
    if isinstance(given := options.get("prefix"), str):
        with suppress(ValueError):
            return ip_network(given.strip(), strict=False)
    length = _number(options.get("prefix_length"), 1, 128)
    typed = [text for name in _WITH_FAMILY if isinstance(text := options.get(name), str)]
    is_v6 = ":" in typed[0] if typed else bool(variant)
    family = 6 if is_v6 or (length or 0) > 32 else 4
    return ip_network((_STARTS[family][variant], length or _LENGTHS[family][variant]), strict=False)


def _number(value: Any, least: int, most: int) -> int | None:
    """An option's number, if it is one. Its own item is refused if it is wrong."""
    with suppress(InvalidInput):
        number = as_prefix_length(value, "") if isinstance(value, str) else as_int(value, "")
        return number if least <= number <= most else None
    return None


def _instances(options: Mapping[str, Any]) -> list[str]:
    with suppress(InvalidInput):
        return list(as_dict(options.get("instances") or {}, ""))
    return []


def _instance(variant: int) -> dict[str, Any]:
    text, port = ("one", "two")[variant], 11211 + variant
    access = Access(port, port, "None", text, text, text)
    return {"ready_replicas": variant + 1, "servers": [f"{text}.example.com:{port}"], **access._asdict()}
