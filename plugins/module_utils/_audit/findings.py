"""Findings from tenants' runs, and from figures and dates. Pure."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, Literal

from .._core import clock
from .._core.engine.explanation import differences
from .._core.engine.outcome import Change, Outcome, Status
from .._core.kube.marks import served_by
from .._core.reasons import Reason
from .._tenants.tenant_run import TenantRun
from .._tenants.unlisted.api import Unread, is_expected
from .._tenants.unlisted.model import Unlisted
from .model import Expiry, Finding, Usage
from .reasons import AuditReason

_MOST_FIELDS = 5
_EXPIRING: dict[str, Literal["certificate", "token"]] = {
    "certificates_expire_at": "certificate",
    "token_expires_at": "token",
}


def _differing(before: Any, after: Any, path: tuple[str, ...] = ()) -> Iterator[str]:
    """The names of fields, and never their values."""
    if isinstance(before, Mapping) and isinstance(after, Mapping):
        for key in sorted({*before, *after}):
            yield from _differing(before.get(key), after.get(key), (*path, key))
    elif before != after:
        yield ".".join(path)


def _only_adds_roles_mark(change: Change) -> bool:
    """What an earlier release made lacks the mark until the next onboarding, and has not drifted for that."""
    if change.before is None or change.after is None:
        return False
    found = list(differences(change.before, change.after))
    word = f" served-by={served_by.ROLE}"
    as_label = (path[-1] == served_by.LABEL for path, _, _ in found)
    as_word = (isinstance(new, str) and new.replace(word, "") == old for _, old, new in found)
    return bool(found) and (all(as_label) or all(as_word))


def _drifted(changes: Iterable[Change]) -> Iterator[str]:
    """One line for each object, though its repair may take several writes."""
    by_object: dict[str, list[Change]] = defaultdict(list)
    for change in changes:
        if not _only_adds_roles_mark(change):
            by_object[change.title].append(change)
    for title, writes in by_object.items():
        if writes[0].before is None:
            yield f"{title} is missing"
        elif writes[-1].after is None:
            yield f"{title} is left over"
        else:
            fields = dict.fromkeys(name for write in writes for name in _differing(write.before, write.after) if name)
            yield f"{title} differs" + (f" in {some(fields, _MOST_FIELDS)}" if fields else "")


def some(names: Collection[str], most: int) -> str:
    """The first few, and how many are left."""
    return ", ".join(list(names)[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def of_tenant(run: TenantRun) -> Iterator[Finding]:
    """One finding for each cause, however many items it hits, and one for all of the tenant's drift."""
    name = run.tenant.name
    fields: dict[tuple[str, str, str, str], list[str]] = defaultdict(list)
    for named in run.having(Status.FAILED, Status.WAITING):
        outcome = named.outcome
        fields[outcome.status, outcome.reason, outcome.msg, outcome.traceback].append(named.field)
    for (status, reason, msg, traceback), hit in fields.items():
        yield Finding(str(status), str(reason), name, msg, (name,), tuple(filter(None, hit)), traceback)
    if objects := tuple(_drifted(change for named in run.outcomes for change in named.outcome.changes)):
        if run.tenant.absent:
            yield Finding(
                "drift", str(AuditReason.NOT_REMOVED), name, "The tenant is absent but not gone.", (name,), objects
            )
        else:
            yield Finding(
                "drift", str(AuditReason.DRIFT), name, "A run of onboard would make changes.", (name,), objects
            )


def unlisted(run: TenantRun) -> Iterator[Finding]:
    """One finding for the items that the role made. The others get an advisory one: a task may be serving them."""
    name, items = run.tenant.name, [named.unlisted for named in run.outcomes if named.unlisted]
    if marked := tuple(_named(item) for item in items if item.owned.is_roles):
        msg = "These are held but no longer listed. List them again, or run onboard with tenant_prune."
        yield Finding("unlisted", str(AuditReason.UNLISTED), name, msg, (name,), marked)
    if others := tuple(_named(item) for item in items if not item.owned.is_roles):
        msg = (
            "These are held but not listed, and are never pruned. If no task needs them, list them with state: absent."
        )
        yield Finding("unlisted", str(AuditReason.UNLISTED), name, msg, (name,), others, advisory=True)
    for named in run.outcomes:
        if isinstance(named, Unread) and named.error and not is_expected(named.error) and run.status != Status.FAILED:
            yield replace(unchecked(name, named.error, name), objects=(named.field,))


def _named(item: Unlisted) -> str:
    return f"{item.path} {item.label}".strip()


def is_partly_unread(run: TenantRun) -> bool:
    return any(isinstance(named, Unread) for named in run.outcomes)


def unchecked(subject: str, error: Exception, tenant: str | None = None) -> Finding:
    """A check that could not be made, which must not pass for a clean one."""
    outcome = Outcome.of(error)
    return Finding(
        "unchecked", str(outcome.reason), subject, outcome.msg, (tenant,) if tenant else (), (), outcome.traceback
    )


def expiries(run: TenantRun) -> Iterator[Expiry]:
    if run.tenant.absent:
        return
    for named in run.outcomes:
        for key, type_ in _EXPIRING.items():
            if stamp := named.outcome.values.get(key):
                yield Expiry(run.tenant.name, type_, named.field, datetime.fromisoformat(stamp))


def near_expiry(dates: Iterable[Expiry], now: datetime, days: int) -> Iterator[Finding]:
    for expiry in dates:
        left, when = expiry.expires_at - now, clock.stamp(expiry.expires_at)
        if left > timedelta(days=days):
            continue
        if left <= timedelta(0):
            reason, msg = Reason.EXPIRED, f"A {expiry.type} expired at {when}."
        else:
            days_left = f"{left.days} days" if left.days > 1 else "less than 2 days"
            reason, msg = Reason.EXPIRES_SOON, f"A {expiry.type} expires in {days_left}, at {when}."
        yield Finding("expiry", str(reason), expiry.tenant, msg, (expiry.tenant,), (expiry.item,))


def nearly_full(usages: Iterable[Usage], threshold: int) -> Iterator[Finding]:
    for usage in (usage for usage in usages if usage.reaches(threshold)):
        msg = f"{usage.used:,} of {usage.size:,} {usage.unit} are in use ({usage.percent}; threshold {threshold}%)."
        reason = Reason.FULL if usage.used >= usage.size else Reason.NEARLY_FULL
        yield Finding("usage", str(reason), usage.title, msg, (usage.tenant,) if usage.tenant else ())


def orphans(owned: Iterable[tuple[str, str]], known: Collection[str]) -> Iterator[Finding]:
    """``owned`` pairs each object's tenant with its name."""
    objects: dict[str, set[str]] = defaultdict(set)
    for tenant, name in owned:
        if tenant not in known:
            objects[tenant].add(name)
    for tenant, names in objects.items():
        msg = "The tenant is not in the inventory. Put it back, or offboard it."
        yield Finding("orphan", str(AuditReason.TENANT_GONE), tenant, msg, (tenant,), tuple(sorted(names)))
