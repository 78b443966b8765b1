"""What an audit is asked, and what it comes back with."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal

from .._core.errors import InvalidInput
from .._core.task.options import Options, Params, validate

OPTIONS: Options = {
    "usage_threshold": {"type": "int", "default": 80},
    "expiry_days": {"type": "int", "default": 14},
    "inventory_is_whole": {"type": "bool", "default": False},
    "report_dir": {"type": "path", "default": "berth-audit"},
}
KINDS = {
    "unchecked": "Not checked",
    "duplicate": "Duplicate addresses",
    "failed": "Failures",
    "expiry": "Near expiry",
    "usage": "Nearly full",
    "drift": "Drift",
    "unlisted": "No longer listed",
    "orphan": "Tenant is gone",
    "waiting": "Still waiting",
}
"""The kinds of finding with their headings, the gravest first."""
_LONGEST_NOTICE = 36_500


@dataclass(frozen=True)
class Settings:
    usage_threshold: int
    expiry_days: int
    inventory_is_whole: bool
    report_dir: Path

    @classmethod
    def parse(cls, arguments: Params) -> Settings:
        """Errors name the role's variables, which is what people set."""
        params = validate(OPTIONS, arguments, "audit_")
        if not 1 <= params["usage_threshold"] <= 100:
            raise InvalidInput("audit_usage_threshold must be a percentage from 1 to 100.")
        if not 0 <= params["expiry_days"] <= _LONGEST_NOTICE:
            raise InvalidInput(f"audit_expiry_days must be from 0 to {_LONGEST_NOTICE}.")
        params["report_dir"] = Path(params["report_dir"]).absolute()
        return cls(**params)


@dataclass(frozen=True)
class Finding:
    kind: str
    reason: str
    subject: str
    msg: str
    tenants: tuple[str, ...] = ()
    objects: tuple[str, ...] = ()
    traceback: str = ""
    """Where a bug of Berth's own struck. It is for -vvv, not for the report."""
    advisory: bool = False
    """It may be just as intended, so it is reported and does not fail the audit."""


@dataclass(frozen=True)
class Usage:
    type: Literal["pool", "prefix", "range"]
    name: str
    server: str
    size: int
    used: int
    unit: str = "addresses"
    vrf: str | None = None
    tenant: str | None = None

    @property
    def ratio(self) -> float:
        return self.used / self.size if self.size else 1.0

    @property
    def percent(self) -> str:
        """Rounded down, so that only what is full reads 100%."""
        whole = self.used * 100 // self.size if self.size else 100
        return "<1%" if self.used and not whole else f"{whole}%"

    @property
    def title(self) -> str:
        return self.name + (f" in VRF {self.vrf}" if self.vrf else "")

    def reaches(self, threshold: int) -> bool:
        return self.used * 100 >= threshold * self.size


@dataclass(frozen=True)
class Expiry:
    tenant: str
    type: Literal["certificate", "token"]
    item: str
    expires_at: datetime


@dataclass(frozen=True)
class Server:
    type: str
    url: str | None
    status: Literal["checked", "failed", "skipped"]
    msg: str = ""


@dataclass(frozen=True)
class PoolMap:
    usage: Usage
    ranges: tuple[str, ...]
    held: tuple[str, ...]
    """Runs of addresses that are in use."""
    per_cell: int
    cells: tuple[str, ...]
    """Each is free, part, used or clash."""
    notes: tuple[str, ...] = ()


@dataclass
class Audit:
    settings: Settings
    started_at: datetime
    tenants: list[str]
    tenants_in_inventory: int
    installations: list[str] = field(default_factory=list)
    servers: list[Server] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    usage: list[Usage] = field(default_factory=list)
    maps: list[PoolMap] = field(default_factory=list)
    expiries: list[Expiry] = field(default_factory=list)
    partly_unread: set[str] = field(default_factory=set)
    """The tenants with a section in which unlisted items could not be looked for."""

    @property
    def failing(self) -> list[Finding]:
        return [finding for finding in self.findings if not finding.advisory]

    @property
    def counts(self) -> dict[str, int]:
        found = Counter(finding.kind for finding in self.findings)
        return {kind: found[kind] for kind in KINDS}

    @property
    def counts_by_tenant(self) -> dict[str, int]:
        found = Counter(tenant for finding in self.findings for tenant in finding.tenants)
        return {tenant: found[tenant] for tenant in self.tenants}

    @property
    def verdict(self) -> str:
        total = len(self.findings)
        kind = "advisory finding" if total and not self.failing else "finding"
        return f"{total or 'No'} {kind}{'' if total == 1 else 's'}"

    @property
    def skipped(self) -> list[str]:
        """All that a clean result says nothing about."""
        notes = [server.msg for server in self.servers if server.status == "skipped"]
        if left_out := max(0, self.tenants_in_inventory - len(self.tenants)):
            notes.append(f"{left_out} of the inventory's {self.tenants_in_inventory} tenants are not in this run.")
        if self.partly_unread:
            notes.append(f"For {len(self.partly_unread)} of the tenants, unlisted items could not all be looked for.")
        if not self.settings.inventory_is_whole:
            notes.append("Objects whose tenant is gone are looked for only with audit_inventory_is_whole.")
        return notes
