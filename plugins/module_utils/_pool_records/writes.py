"""The writes that keep a pool's records. Their server is a ``Servers``."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from .._core.engine.bulk import BulkWrite
from .._core.engine.outcome import Change
from .._core.engine.plan import Stale
from .._core.errors import BerthError, RequestFailed
from .._core.kube.kinds import Obj
from .._core.kube.writes import KubeWrite
from .._core.netbox.client import Row
from .._core.reasons import Reason
from .._netbox.model import refusals
from .model.record import GATEWAY, Entry, PoolMark, Vrf, name_of
from .serve.servers import ADDRESSES, Servers

_LONGEST_LIST = 100  # NetBox holds its address lock for the whole of a list.


@dataclass(frozen=True)
class Content:
    """What Berth keeps in a record. People may fill in the other fields."""

    address: str
    vrf: Vrf
    netbox_tenant: str | None
    mark: PoolMark

    @classmethod
    def of(cls, record: Entry, mark: PoolMark) -> Content:
        return cls(f"{mark.ip}/{record.row['address'].partition('/')[2]}", record.vrf, record.netbox_tenant, mark)

    def body(self, servers: Servers, comments: str = "") -> Row:
        body: Row = {
            "address": self.address,
            "vrf": self.vrf.id,
            "description": self.mark.description,
            "comments": self.mark.added_to(comments),
        }
        if self.netbox_tenant:
            body["tenant"] = servers.tenant_ids[self.netbox_tenant]
        return body

    def row(self, stored: Row) -> Row:
        """The record as NetBox would show it."""
        return stored | {
            "address": self.address,
            "vrf": vars(self.vrf) if self.vrf.id else None,
            "tenant": {"name": self.netbox_tenant} if self.netbox_tenant else None,
            "description": self.mark.description,
            "comments": str(self.mark),
        }

    @property
    def title(self) -> str:
        return f"NetBox pool record {self.mark.ip}"

    @property
    def shown(self) -> dict[str, Any]:
        """For a diff. It has no uid, so that a preview equals the real run."""
        fields = {
            "address": self.address,
            "pool": name_of(self.mark.pool),
            "holder": str(self.mark.holder or GATEWAY),
            "vrf": self.vrf.name,
            "netbox_tenant": self.netbox_tenant,
            "protected": self.mark.protected,
        }
        return {name: value for name, value in fields.items() if value}


@dataclass(frozen=True)
class CreateRecord(BulkWrite):
    content: Content

    @classmethod
    def send_all(cls, servers: Servers, writes: Sequence[Self]) -> list[Exception | None]:
        contents = [write.content for write in writes]
        failures: dict[Content, Exception] = {}
        for start in range(0, len(contents), _LONGEST_LIST):
            try:
                failures |= _post(servers, contents[start : start + _LONGEST_LIST])
            except RequestFailed as error:
                failures |= dict.fromkeys(contents[start:], error)
                break
        return [failures.get(content) for content in contents]

    def predict(self, servers: Servers) -> None:
        servers.predict_new(self.content.row({}))

    def describe(self) -> Change:
        return Change(self.content.title, None, self.content.shown)


def _post(servers: Servers, contents: Sequence[Content]) -> dict[Content, Exception]:
    """Send one list, and again without the entries that NetBox refuses. Gives those."""
    if not contents:
        return {}
    try:
        servers.netbox.post(ADDRESSES, [content.body(servers) for content in contents])
    except RequestFailed as error:
        if named := refusals.by_entry(error, len(contents)):
            refused = {contents[index]: _refusal(contents[index], errors) for index, errors in named.items()}
            return refused | _post(servers, [content for content in contents if content not in refused])
        if error.status not in (400, 403):
            raise
        if len(contents) == 1:
            return {contents[0]: error}
        half = len(contents) // 2  # NetBox does not say which entry a token's constraints forbid.
        return _post(servers, contents[:half]) | _post(servers, contents[half:])
    return {}


def _refusal(content: Content, errors: object) -> Exception:
    """A place that is taken is read again: another run may have made the same record."""
    said = json.dumps(errors, ensure_ascii=False)[:1000]
    error = BerthError(Reason.REJECTED, f"NetBox refused the record of {content.address}: {said}")
    return Stale(error) if refusals.is_place_taken(errors) else error


@dataclass(frozen=True)
class UpdateRecord:
    record: Entry
    old: Content
    new: Content

    def send(self, servers: Servers) -> None:
        servers.netbox.patch(ADDRESSES, self.record.row, self.new.body(servers, self.record.row["comments"]))

    def predict(self, servers: Servers) -> None:
        servers.predict_change(self.record, self.new.row(self.record.row))

    def describe(self) -> Change:
        before, after = self.old.shown, self.new.shown
        if before == after:
            return Change(self.new.title, before | {"mark": "outdated"}, after | {"mark": "current"})
        return Change(self.new.title, before, after)


@dataclass(frozen=True)
class DeleteRecord:
    record: Entry
    old: Content
    is_twin: bool = False
    """Two runs recorded one address at once, and this is the later record."""

    def send(self, servers: Servers) -> None:
        servers.netbox.delete(ADDRESSES, self.record.row)

    def predict(self, servers: Servers) -> None:
        servers.predict_change(self.record, None)

    def describe(self) -> Change:
        title = f"{self.old.title} (a second one)" if self.is_twin else self.old.title
        return Change(title, self.old.shown, None, is_interim=self.is_twin)


@dataclass(frozen=True)
class InCluster:
    """A write to an IPAddress that is restored from its record."""

    write: KubeWrite

    def send(self, servers: Servers) -> Obj | None:
        return servers.cluster.send(self.write)

    def predict(self, servers: Servers) -> Obj | None:
        return servers.cluster.predict(self.write)

    def describe(self) -> Change:
        return self.write.describe()
