"""Find the LoadBalancer Services that use an address, so that it is not released under them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import NamedTuple

from ..errors import BerthError, RequestFailed
from ..reasons import Reason
from .client import Kube
from .kinds import SERVICE, Obj, Ref, dig, is_terminating, rule

RULE = rule(SERVICE, "list")
# How a Service asks MetalLB, kube-vip, Cilium or Calico for an address.
_ANNOTATIONS = (
    "metallb.io/loadBalancerIPs",
    "metallb.universe.tf/loadBalancerIPs",
    "kube-vip.io/loadbalancerIPs",
    "lbipam.cilium.io/ips",
    "io.cilium/lb-ipam-ips",
    "projectcalico.org/loadBalancerIPs",
)
UNREAD = (
    "This account may not list Services, so addresses were released without checking that no LoadBalancer uses them. "
    "Run berth.infra.setup for the current cluster roles."
)


class Use(NamedTuple):
    """One address that a LoadBalancer Service has or asks for."""

    service: Ref
    address: IPv4Address | IPv6Address
    terminating: bool = False

    def __str__(self) -> str:
        return f"LoadBalancer {self.service} uses {self.address}"


def addresses_of(service: Obj) -> set[IPv4Address | IPv6Address]:
    """The addresses that a LoadBalancer Service has or asks for."""
    if dig(service, "spec", "type") != "LoadBalancer":
        return set()
    found = set()
    for text in _address_texts(service):
        with suppress(ValueError):
            found.add(ip_address(text.partition("/")[0]))
    return found


def _address_texts(service: Obj) -> Iterator[str]:
    yield dig(service, "spec", "loadBalancerIP") or ""
    yield from dig(service, "spec", "externalIPs") or ()
    for entry in dig(service, "status", "loadBalancer", "ingress") or ():
        yield entry.get("ip", "")
    for name in _ANNOTATIONS:
        yield from re.findall(r"[0-9A-Fa-f:./]+", dig(service, "metadata", "annotations", name) or "")


def uses(kube: Kube, namespaces: Collection[str]) -> dict[str, list[Use]] | None:
    """The uses in each of these namespaces. None if the account may not list Services, which calls for ``UNREAD``."""
    found: dict[str, list[Use]] = defaultdict(list)
    try:
        for service in kube.list_in(SERVICE, namespaces):
            ref = SERVICE.ref_of(service)
            addresses = sorted(addresses_of(service), key=str)
            found[ref.namespace] += [Use(ref, address, is_terminating(service)) for address in addresses]
    except RequestFailed as error:
        if not kube.lacks_right(error, SERVICE, "list"):
            raise
        return None
    return found


def in_use(found: Collection[Use]) -> BerthError:
    """The refusal to release an address that has these uses."""
    obstacles = "; ".join(map(str, found))
    way_out = "Delete the Service or give it another address, or set force: true (offboard_force for a whole tenant)."
    return BerthError(Reason.IN_USE, f"{obstacles}. {way_out}")
