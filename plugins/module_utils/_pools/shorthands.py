"""Work out what a pool's options leave to its addresses: the prefix length, the gateway and what is kept back. Pure.

The pool stores plain values, so the provider reads it as Berth does.
"""

from __future__ import annotations

from .._core.errors import InvalidInput
from .._core.kube.kinds import Obj
from .._core.libraries import optional
from .model import addresses, layout

with optional():
    from netaddr import IPNetwork, IPRange, IPSet

GATEWAYS = ("first", "last")


def is_gateway_word(gateway: object) -> bool:
    return str(gateway).lower() in GATEWAYS


def spelled_out(fields: Obj, reserve_first: int) -> Obj:
    """An address pool's spec, with plain values. Fields that are not valid stay, for the layout to refuse."""
    if reserve_first < 0:
        raise InvalidInput("reserve_first cannot be negative.")
    if fields["prefix"] is None:
        fields = fields | {"prefix": _length_of_only_cidr(fields["addresses"])}
    names_gateway = is_gateway_word(fields["gateway"])
    if not (names_gateway or reserve_first):
        return fields

    plain = {name: fields[name] for name in ("addresses", "prefix", "allocateReservedIPAddresses")}
    usable = layout.of_addresses(plain)
    if not usable.ranges:
        raise InvalidInput("addresses has nothing to hand out besides the subnet's own first and last address.")
    if names_gateway:
        subnet = addresses.network(usable.ranges[0][0], usable.prefix)
        fields = fields | {"gateway": _gateway(subnet, fields["gateway"].lower())}
    if reserve_first:
        kept_back = _first(usable.usable, reserve_first)
        fields = fields | {"excludedAddresses": [*(fields["excludedAddresses"] or ()), *kept_back]}
    return fields


def _length_of_only_cidr(entries: list[str] | None) -> int | None:
    if not entries:
        return None
    if len(entries) > 1 or "/" not in entries[0]:
        raise InvalidInput("prefix is required, unless addresses is one CIDR. Give the subnet's length, such as 24.")
    try:
        return addresses.split_cidr(entries[0])[1]
    except ValueError:
        return 0  # The layout names what is wrong with the entry.


def _gateway(subnet: IPNetwork, word: str) -> str:
    """The first or last address that a host can have."""
    if subnet.size <= 2:
        first, last = subnet[0], subnet[-1]
    else:
        first = subnet[1]
        last = subnet[-2] if subnet.version == 4 else subnet[-1]
    return addresses.text(first if word == "first" else last)


def _first(usable: IPSet, count: int) -> list[str]:
    """The lowest addresses, as ranges."""
    if count >= usable.size:
        raise InvalidInput(f"reserve_first is {count}, which leaves none of the pool's {usable.size} addresses.")
    kept_back = []
    for run in usable.iter_ipranges():
        taken = min(count, run.size)
        kept_back.append(addresses.range_text(IPRange(run[0], run[taken - 1])))
        count -= taken
        if not count:
            break
    return kept_back
