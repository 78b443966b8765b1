"""NetBox's REST API through pynetbox, on plain dicts. A path names an endpoint, such as ``ipam/prefixes``."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote_plus

from ..errors import BerthError
from ..http.server import Request
from ..libraries import optional, require
from ..reasons import Reason
from ..task.context import Context
from . import connection
from .adapter import Adapter, if_match
from .answers import ROOT
from .releases import FIRST_WITH, Feature

with optional():
    import pynetbox
    import requests
    from pynetbox.core.endpoint import DetailEndpoint
    from pynetbox.core.response import Record

Row = dict[str, Any]

PAGE = 1000
QUERY_BYTES = 1100
"""For one filter's values. As NetBox ships it, uWSGI has 4,096 bytes for the headers and two copies of the query."""


def etag(row: Row) -> str:
    """The version of a listed row. Lists show the server's time zone; its ETags are in UTC."""
    return f'W/"{datetime.fromisoformat(row["last_updated"] or row["created"]).astimezone(UTC).isoformat()}"'


def batches(name: str, values: Iterable[str]) -> Iterator[list[str]]:
    """The distinct values of a repeated query parameter, in groups that each fit into one URL."""
    batch: list[str] = []
    used = 0
    for value in dict.fromkeys(values):
        cost = len(name) + len(quote_plus(value)) + 2
        if batch and used + cost > QUERY_BYTES:
            yield batch
            batch, used = [], 0
        batch.append(value)
        used += cost
    if batch:
        yield batch


class NetBox:
    """Got by ``context.shared(NetBox)``. Safe to share between threads."""

    def __init__(self, context: Context) -> None:
        require("pynetbox")
        self.url = connection.url(context.params)
        self.hash_field = connection.hash_field(context.params)
        token = connection.token(context.params)
        context.secrets.add(token, token.rpartition(".")[2])
        self._adapter = Adapter(context, self.url)
        self._api = pynetbox.api(self.url, token)
        self._adapter.mount_on(self._api.http_session)
        self.assumed: dict[tuple[str, int], Row] = {}
        """For check mode, by path and id: fields that lists show in place of the stored ones."""

    @property
    def version(self) -> tuple[int, ...]:
        """Major and minor, known after the first answer."""
        return self._adapter.version

    @property
    def honours_if_match(self) -> bool:
        return self.version >= FIRST_WITH[Feature.IF_MATCH]

    def lacks(self, feature: Feature) -> bool:
        """Whether NetBox's answers so far have shown it to be too old for this."""
        return () < self.version < FIRST_WITH[feature]

    def now(self) -> datetime:
        """The time on NetBox's clock, which its records' times are on. It lags by up to a second, and never leads."""
        if not self.version:
            with self._sending("GET", ROOT):
                _ = self._api.version  # Any answer states the time.
        if not self._adapter.clock.is_set:
            msg = f"{self.url} sends no valid Date header, so NetBox's time is unknown. Let its web server send one."
            raise BerthError(Reason.NO_SERVER_TIME, msg)
        return self._adapter.clock.now()

    def list(self, path: str, fields: str, query: Mapping[str, Any] | None = None) -> Iterator[Row]:
        """Every matching row, by rising id. pynetbox's offsets would skip a row when one is deleted between pages."""
        filters = {name: value for name, value in (query or {}).items() if value is not None}
        filters |= {"fields": fields, "ordering": "id"}
        while True:
            with self._sending("GET", path):
                page = self._endpoint(path).filter(**filters, limit=PAGE, offset=0)
                rows, matching = [*page], len(page)
            yield from (row | self.assumed.get((path, row["id"]), {}) for row in rows) if self.assumed else rows
            if not rows or matching <= len(rows):
                return
            filters["id__gt"] = rows[-1]["id"]

    def list_by(
        self, path: str, fields: str, name: str, values: Iterable[str], query: Mapping[str, Any] | None = None
    ) -> Iterator[Row]:
        """The rows that match any of the values. No value gives no row, where NetBox would give all."""
        for batch in batches(name, values):
            yield from self.list(path, fields, {**(query or {}), name: batch})

    def available(self, path: str, limit: int) -> Iterator[Row]:
        """The entries of an ``available-*`` list, which has no pages."""
        with self._sending("GET", path):
            rows = [*self._endpoint(path).list(limit=max(1, min(limit, PAGE)))]
        yield from rows

    def post(self, path: str, body: Any) -> Any:
        """Create one row, or a list of rows."""
        if body == []:
            raise ValueError("An empty list makes NetBox walk every free address while it holds its lock.")
        with self._sending("POST", path):
            return self._endpoint(path).create(body)

    def patch(self, path: str, seen: Row, body: Row) -> Row:
        """Change the version ``seen``. If that is gone, the answer is 412, 404 or 403."""
        record = self._record(path, seen["id"])
        # pynetbox's own diff cuts a JSON custom field down to its "id", and sends nothing for an empty one.
        record.updates = lambda: body or {"id": seen["id"]}
        with self._sending("PATCH", path), if_match(etag(seen)) as condition:
            record.save()
        patched: Row = condition.answer
        return patched

    def delete(self, path: str, seen: Row) -> None:
        """Delete the version ``seen``, with the same answers as ``patch``."""
        with self._sending("DELETE", path), if_match(etag(seen)):
            self._record(path, seen["id"]).delete()

    def _endpoint(self, path: str) -> Any:
        """pynetbox's endpoint for ``ipam/prefixes``, or its detail endpoint for ``ipam/prefixes/7/available-ips``."""
        app, name, *detail = path.split("/")
        if detail:
            parent, listing = detail
            return DetailEndpoint(self._record(f"{app}/{name}", int(parent)), listing)
        endpoint = getattr(getattr(self._api, app), name)
        endpoint.return_obj = _as_row
        return endpoint

    def _record(self, path: str, number: int) -> Any:
        """pynetbox's handle on a row, without a request."""
        record: Any = Record({"id": number}, self._api, self._endpoint(path))
        record.default_ret = _as_row
        return record

    @contextmanager
    def _sending(self, method: str, path: str) -> Iterator[None]:
        """Report what requests refuses before the adapter gets it, such as a port that is no number."""
        try:
            yield
        except requests.RequestException as error:
            raise self._adapter.server.no_answer(Request(method, path), error) from None


def _as_row(values: Row, api: object, endpoint: object) -> Row:
    """Keeps a row a dict. pynetbox's ``Record`` parses its URLs, and fails behind a gateway that adds a path."""
    return values
