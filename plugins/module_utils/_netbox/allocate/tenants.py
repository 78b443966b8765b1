"""Create the NetBox tenants that claims with ``create_tenant`` name. Berth never changes or deletes one.

NetBox's database refuses a second tenant of a name or slug outside the groups. So the loser of a race is refused, reads
again and finds the winner's.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from ..._core.engine.bulk import BulkRead, BulkWrite
from ..._core.engine.outcome import Change
from ..._core.engine.plan import Stale, Steps, Warn
from ..._core.errors import BerthError, RequestFailed
from ..._core.netbox.client import Row
from ..._core.reasons import Reason
from ..model import refusals, slugs, storable
from ..model.forecast import forecast_of
from ..model.lookups import TENANTS, Lookup
from ..reasons import NetBoxReason
from .ipam import Ipam
from .progress import LONGEST_LIST, Progress
from .steps import Rank, Resolve

_MOST_REFUSALS = 3  # A race for the name and one for the slug can explain two.


def resolve(progress: Progress, fields: Row) -> Steps[Row]:
    """These fields as a request's body. A missing tenant is created, once all else that they name is known to exist."""
    try:
        body: Row = yield Resolve(fields, progress.claim)
    except BerthError as error:
        if error.reason != NetBoxReason.TENANT_NOT_FOUND or not progress.claim.create_tenant:
            raise
        yield Resolve(fields | {"tenant": None}, progress.claim)
        yield from _create(progress, fields["tenant"])
        body = yield Resolve(fields, progress.claim)
    return body


def _create(progress: Progress, name: str) -> Steps[None]:
    storable.check_tenant_name(name)
    slug, rival = yield _FindSlug(name)
    try:
        is_creator = yield CreateTenant(name, slug)
    except BerthError as error:
        progress.tenant_refusals += 1
        if error.reason == Reason.REJECTED and progress.tenant_refusals < _MOST_REFUSALS:
            raise Stale(error) from None
        raise
    if is_creator and rival:
        clash = f"The new NetBox tenant {name} has the slug {slug}, as the tenant {rival} has {slugs.plain(name)}."
        yield Warn(f"{clash} If that one is meant, set tenant to its name.")


@dataclass(frozen=True)
class _FindSlug(BulkRead):
    """A free slug for a new tenant, and the name of the tenant that has the plain one, if any."""

    name: str
    rank = Rank.TENANTS

    @classmethod
    def fetch_all(cls, ipam: Ipam, reads: Sequence[Self]) -> list[tuple[str, str | None]]:
        names = list(dict.fromkeys(read.name for read in reads))
        by_slug = Lookup(ipam.netbox, TENANTS, "slug", "id,slug,name")
        by_slug.load(map(slugs.plain, names))
        taken = {row["slug"]: row["name"] for name in names for row in by_slug[slugs.plain(name)]}
        taken |= {slug: name for name, slug in forecast_of(ipam.context).tenants.items()}
        chosen = slugs.choose(names, taken)
        return [chosen[read.name] for read in reads]


@dataclass(frozen=True)
class CreateTenant(BulkWrite):
    """Answers True for the first claim that needs the tenant. Only that one reports the change."""

    name: str
    slug: str
    rank = Rank.TENANTS

    @classmethod
    def send_all(cls, ipam: Ipam, writes: Sequence[Self]) -> list[bool | Exception]:
        distinct = sorted(set(writes), key=lambda write: write.name)  # Two lists in one order cannot deadlock.
        ipam.resolver.tenants.forget(write.name for write in distinct)
        failures: dict[CreateTenant, BerthError] = {}
        for start in range(0, len(distinct), LONGEST_LIST):
            try:
                failures |= _post(ipam, distinct[start : start + LONGEST_LIST])
            except RequestFailed as error:
                failures |= dict.fromkeys(distinct[start:], error)
                break

        answers: list[bool | Exception] = []
        answered: set[CreateTenant] = set()
        for write in writes:
            answers.append(_answer(failures.get(write), is_first=write not in answered))
            answered.add(write)
        return answers

    def predict(self, ipam: Ipam) -> bool:
        tenants = forecast_of(ipam.context).tenants
        is_first = self.name not in tenants
        tenants[self.name] = self.slug
        return is_first

    def describe(self) -> Change:
        return Change(f"NetBox tenant {self.name}", None, self.body)

    @property
    def body(self) -> Row:
        return {"name": self.name, "slug": self.slug}


def _answer(failure: BerthError | None, *, is_first: bool) -> bool | Exception:
    """A lost reply counts as a change, so only the first claim hears of it. The others just read again."""
    if failure is None:
        return is_first
    if isinstance(failure, RequestFailed) and failure.uncertain and not is_first:
        return Stale(failure)
    return failure


def _post(ipam: Ipam, entries: Sequence[CreateTenant]) -> dict[CreateTenant, BerthError]:
    """Send one list, and again without what NetBox refuses. Gives those, and raises if no list would fare better."""
    if not entries:
        return {}
    try:
        ipam.resolver.tenants.learn(ipam.netbox.post(TENANTS, [entry.body for entry in entries]))
    except RequestFailed as error:
        if named := refusals.by_entry(error, len(entries)):
            refused = {entries[index]: _refusal(entries[index], errors) for index, errors in named.items()}
            return refused | _post(ipam, [entry for entry in entries if entry not in refused])
        if error.status not in (400, 403):
            raise
        if len(entries) == 1:
            return {entries[0]: error}
        ipam.post_nothing(TENANTS, {}, 400)  # Raises if the token may add no tenant at all.
        half = len(entries) // 2
        return _post(ipam, entries[:half]) | _post(ipam, entries[half:])
    return {}


def _refusal(entry: CreateTenant, errors: object) -> BerthError:
    said = json.dumps(errors, ensure_ascii=False)[:1000]
    fix = "Create it by hand or, if it exists, let the token view it."
    return BerthError(Reason.REJECTED, f"NetBox refused the new tenant {entry.name}: {said}. {fix}")
