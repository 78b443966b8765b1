"""A claim as the allocator sees it, whether it came from a task or from a custom resource."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from .._core import addresses
from .._core.errors import BerthError
from .._core.home import Home
from .._core.libraries import optional
from .model.kinds import ADDRESS, PREFIX, RecordKind

with optional():
    from netaddr import IPRange


def restoration_hash(
    kind: RecordKind,
    namespace: str,
    name: str,
    *,
    parent: str = "",
    tenant: str = "",
    amount: str = "",
    selector: Mapping[str, str] | None = None,
) -> str:
    """netbox-operator's hash of the fields exactly as given. ``amount`` is a length such as "/28", or a size."""
    if kind is PREFIX:
        pairs = sorted((selector or {}).items(), key=lambda pair: pair[0].encode())
        rest = amount + tenant + "_".join(f"{key}_{value}" for key, value in pairs)
    else:
        rest = tenant if kind is ADDRESS else tenant + amount
    return hashlib.sha1(f"{namespace}{name}{parent}{rest}".encode(), usedforsecurity=False).hexdigest()


@dataclass(frozen=True)
class Source:
    """Where values come from: a prefix, a range, the prefixes that a selector matches, or a parent of numbers."""

    kind: RecordKind = PREFIX
    span: IPRange | None = None
    typed: str = ""
    """The prefix as it was written, which names netbox-operator's Lease."""
    selector: tuple[tuple[str, str], ...] = ()
    slug: str = ""
    """Of a parent of numbers."""

    def __str__(self) -> str:
        if self.slug:
            return f"{self.kind.name} {self.slug}"
        if self.span:
            return self.kind.text(self.span)
        return f"the selector {', '.join(f'{key}={value}' for key, value in self.selector)}"


@dataclass(frozen=True)
class Interface:
    name: str
    host: str
    virtual: bool = False

    def __str__(self) -> str:
        return f"{self.name} of {'virtual machine' if self.virtual else 'device'} {self.host}"


@dataclass(frozen=True)
class Content:
    """A record's fields. What is None or empty is left alone, unless Berth set it before."""

    tenant: str | None = None
    site: str | None = None
    description: str | None = None
    comments: str | None = None
    dns_name: str | None = None
    interface: Interface | None = None
    mask: str | None = None
    tags: tuple[str, ...] = ()
    custom_fields: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Lock:
    namespace: str
    wait: int
    connection: str = field(default="{}", repr=False)
    """Kubernetes connection options as JSON. With none, the task's own cluster is meant."""


@dataclass(frozen=True)
class Tenancy:
    """What the tenant role knows of a claim's tenant."""

    namespace: str
    home: Home | None
    """For new records. None if it is not known."""
    proven: frozenset[Home] = frozenset()
    """The stored homes that this run has shown to be the connected cluster, or moves there."""
    protected: bool = False
    in_doubt: bool = False
    """The tenant has records that nothing ties to the connected cluster."""
    named_after: str | None = None

    def is_elsewhere(self, home: Home | None) -> bool:
        """Whether a record with this home is another cluster's."""
        if home is None or not home.is_cluster:
            return False
        return home not in self.proven and not home.matches(self.home)


@dataclass(frozen=True)
class Restriction:
    """The only addresses that a claim's new record may cover."""

    spans: tuple[IPRange, ...]
    name: str
    """For messages, such as "what pool nodes keeps back"."""


@dataclass(frozen=True)
class Planned:
    """What a saved plan says that a claim gets. It comes from a file, so nothing is taken on trust."""

    span: IPRange | None
    """None if the plan has no value that a claim of this kind could have."""
    vrf: str | None = None
    """Its name, or "global". None if the plan does not say."""
    parent: str | None = None
    """Of a prefix. It tells which of a selector's matches is meant."""


@dataclass(frozen=True)
class Claim:
    kind: RecordKind
    namespace: str
    name: str
    installation: str
    hashes: tuple[str, ...]
    """The first is written; all are looked for. A release may have none, and then goes by the marks."""
    content: Content | None = None
    """None means absent."""
    source: Source | None = None
    """May be None with a ``value``, which then goes into the global table."""
    size: int = 1
    """Addresses in a range."""
    length: int | None = None
    """Of a prefix."""
    value: IPRange | None = None
    """The value that is asked for or adopted, instead of any free one."""
    value_mask: int | None = None
    reserve_first: int = 0
    """How many of the parent's first usable addresses Berth does not choose."""
    restriction: Restriction | None = None
    planned: Planned | None = None
    create_tenant: bool = False
    vrf: str | None = None
    part_of: str | None = None
    preserve: bool | None = None
    """On release, None leaves the choice to the record's mark."""
    adopt: bool = False
    adopts_unmarked: bool = False
    """``tenant_adopt``: take the record of ``value``, unless it has a mark or is another claim's."""
    on_change: str = "refuse"
    """Besides the option's choices, "ignore": a record with the claim's name and another hash is somebody else's."""
    former_hashes: tuple[str, ...] = ()
    """Those of ``hashes`` that it had before its tenant was renamed. A record with one of them gets the first."""
    previous: Claim | None = None
    """The same claim under its earlier name."""
    lock: Lock | None = None
    release_after: timedelta | None = None
    """How long a value that the claim gives up is held."""
    force: bool = False
    """Release without asking the cluster whether a LoadBalancer uses the value."""
    in_cluster: bool = False
    """The claim is known to belong with the task's cluster, so a release must hear from it."""
    tenancy: Tenancy | None = None
    release_obstacle: Callable[[IPRange], BerthError | None] | None = field(default=None, compare=False, repr=False)
    """Asked before a value is released, for a use that only the ``tenant`` role knows of."""
    by_role: bool = False
    """Whether the ``tenant`` role is serving it. A task is not, even with ``part_of``."""

    @property
    def label(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def aliases(self) -> tuple[Claim, ...]:
        return (self, self.previous) if self.previous else (self,)

    def size_in(self, parent: IPRange) -> int:
        return self.size if self.length is None else 1 << (addresses.bits(parent) - self.length)

    def __str__(self) -> str:
        return f"{self.kind.name} claim {self.label}"
