"""NetBox's REST API on plain dicts: pynetbox over a session with timeouts, retries and If-Match."""

from __future__ import annotations

import json
import os
import re
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import partial
from types import SimpleNamespace
from typing import Any
from urllib.parse import quote_plus, urlsplit

from ..engine import write_log
from ..errors import TOO_LARGE, TOO_SLOW, BerthError, InvalidInput, NotConfigured, RequestFailed
from ..http import deadline, replies
from ..http.retry import retrying
from ..libraries import optional, require
from ..reasons import Reason
from ..task.context import Context
from ..task.options import Options, Params, from_environment

with optional():
    import requests
    import urllib3
    from pynetbox.core.query import Request

Row = dict[str, Any]
Shape = Callable[[Any], bool]
"""Whether a decoded body is what NetBox answers to some request."""

NETBOX_OPTIONS: Options = {
    "netbox_url": {"type": "str"},
    "netbox_token": {"type": "str", "no_log": True},
    "netbox_validate_certs": {"type": "bool", "default": True},
    "netbox_ca_cert": {"type": "path"},
    "hash_field": {"type": "str", "default": "netboxOperatorRestorationHash"},
}
# For modules with no other connection, where the short names cannot be mistaken.
NETBOX_ONLY_OPTIONS: Options = NETBOX_OPTIONS | {
    f"netbox_{name}": NETBOX_OPTIONS[f"netbox_{name}"] | {"aliases": [name]} for name in ("validate_certs", "ca_cert")
}
PAGE = 1000
QUERY_BYTES = 3200  # gunicorn refuses a request line above 4094 bytes.
_AT_ONCE = 4  # NetBox has few workers, and most writes queue for one lock anyway.
_TIMEOUTS_PER_REPLY = 3
_FIRST_WITH_IF_MATCH = (4, 6)
_SUCCESS = {"GET": 200, "POST": 201, "PATCH": 200, "DELETE": 204}
_GATEWAY_REFUSALS = (401, 403, 407, 413, 414, 429)  # These say nothing about a record, whoever sends them.


class Refused(RequestFailed):
    """An error answer from NetBox itself, with its decoded body."""

    def __init__(
        self, status: int, msg: str, body: Any, *, reason: Reason | None = None, retry_after: str | None = None
    ) -> None:
        super().__init__(status, msg, reason=reason, retry_after=retry_after)
        self.body = body


def _base_url(params: Params) -> str:
    url = params["netbox_url"] or from_environment("NETBOX_URL", "NETBOX_API")
    if not url:
        raise NotConfigured("No NetBox is given. Set netbox_url, or export NETBOX_URL.")
    if not re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", url.strip(), re.IGNORECASE):
        raise InvalidInput("netbox_url must be a URL such as https://netbox.example.com, without a login.")
    return url.strip().rstrip("/").removesuffix("/api")


def _token(params: Params) -> str:
    token = params["netbox_token"] or from_environment("NETBOX_TOKEN")
    if not token:
        raise InvalidInput("No NetBox token is given. Set netbox_token, or export NETBOX_TOKEN.")
    token = re.sub(r"^(Bearer|Token)\s+", "", token.strip())
    if not re.fullmatch(r"[!-~]+", token):
        raise InvalidInput("netbox_token holds blanks or other characters that no token has. Copy it again.")
    return token


def _verification(params: Params) -> bool | str:
    if not params["netbox_validate_certs"]:
        warnings.filterwarnings("ignore", category=urllib3.exceptions.InsecureRequestWarning)
        return False
    path: str | None = params["netbox_ca_cert"] or from_environment("NETBOX_CA_CERT")
    if path and not os.path.exists(path):
        raise InvalidInput(f"netbox_ca_cert names {path}, which does not exist.")
    return path or True


def _session(context: Context) -> Any:
    """One for a whole watch: a new connection costs a handshake, and may reach a worker that has yet to warm up."""
    session = requests.Session()
    session.headers.update({"User-Agent": "berth", "Accept-Language": "en"})
    session.headers["Content-Type"] = "application/json"  # NetBox before 4.3.6 sends API-Version only with this.
    session.get_redirect_target = lambda response: None  # type: ignore[assignment]  # Or its body is read unbounded.
    for adapter in session.adapters.values():
        deadline.enforce_in(adapter.poolmanager)  # type: ignore[attr-defined]
    session.auth = lambda request: request  # Or an entry in ~/.netrc would replace the token.
    try:
        host = str(urlsplit(_base_url(context.params)).hostname)
    except ValueError:
        raise InvalidInput("netbox_url has no valid host name.") from None
    if host in ("localhost", "::1") or host.startswith("127."):
        session.trust_env = False
    return session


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
        self.url = _base_url(context.params)
        self.hash_field: str = context.params["hash_field"].strip()
        if not re.fullmatch(r"\w{1,50}", self.hash_field, re.ASCII):
            raise InvalidInput("hash_field must be a custom field's name: letters, digits and '_'.")
        self.version: tuple[int, ...] = ()
        """Major and minor, known after the first answer."""
        self._token = _token(context.params)
        context.secrets.add(self._token, self._token.rpartition(".")[2])
        for name in ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"):
            context.secrets.add_url(from_environment(name))
        self._timeout, self._read_only = context.timeout, context.check
        self._verify = _verification(context.params)
        self._session = context.lasting(_session)
        self._slots = threading.Semaphore(_AT_ONCE)
        self._latest_date: tuple[str, float] | None = None  # An answer's Date header, and when it arrived.

    @property
    def honours_if_match(self) -> bool:
        return self.version >= _FIRST_WITH_IF_MATCH

    def now(self) -> datetime:
        """The time on NetBox's clock, which its records' times are on. It lags by up to a second, and never leads."""
        if self._latest_date is None:
            self._call("GET", "ipam", lambda request: list(request.get()), _is_object)
        date, arrived = self._latest_date or ("", 0.0)
        try:
            stated = parsedate_to_datetime(date)
        except ValueError:
            msg = f"{self.url} sends no valid Date header, so NetBox's time is unknown. Let its web server send one."
            raise BerthError(Reason.NO_SERVER_TIME, msg) from None
        return stated.replace(tzinfo=stated.tzinfo or UTC) + timedelta(seconds=time.monotonic() - arrived)

    def list(self, path: str, fields: str, query: Mapping[str, Any] | None = None) -> Iterator[Row]:
        """Every matching row, by rising id. Offsets would skip a row when another is deleted between pages."""
        query = {**(query or {}), "fields": fields, "ordering": "id"}
        while True:
            rows, count = self._call("GET", path, _page, _is_page, filters=query, limit=PAGE, offset=0)
            yield from rows
            if not rows or count <= len(rows):
                return
            query = query | {"id__gt": rows[-1]["id"]}

    def list_by(
        self, path: str, fields: str, name: str, values: Iterable[str], query: Mapping[str, Any] | None = None
    ) -> Iterator[Row]:
        """The rows that match any of the values. No value gives no row, where NetBox would give all."""
        for batch in batches(name, values):
            yield from self.list(path, fields, {**(query or {}), name: batch})

    def available(self, path: str, limit: int) -> Iterator[Row]:
        """The entries of an ``available-*`` list, which has no pages."""
        yield from self._call("GET", path, _page, _is_list, limit=max(1, min(limit, PAGE)), offset=0)[0]

    def post(self, path: str, body: Any) -> Any:
        if body == []:
            raise ValueError("An empty list makes NetBox walk every free address while it holds its lock.")
        fits = _are_rows if isinstance(body, list) else _is_row
        return self._call("POST", path, lambda request: request.post(body), fits)

    def patch(self, path: str, seen: Row, body: Row) -> Row:
        """Change the version ``seen``. If that is gone, the answer is 412, 404 or 403."""
        path = f"{path}/{seen['id']}"
        patched: Row = self._call("PATCH", path, lambda request: request.patch(body), _is_row, etag(seen))
        return patched

    def delete(self, path: str, seen: Row) -> None:
        """Delete the version ``seen``, with the same answers as ``patch``."""
        path = f"{path}/{seen['id']}"
        self._call("DELETE", path, lambda request: request.delete(), lambda body: body is None, etag(seen))

    def _call(
        self, method: str, path: str, act: Callable[[Any], Any], fits: Shape, version: str = "", **settings: Any
    ) -> Any:
        if self._read_only and method != "GET":
            raise RuntimeError(f"Check mode tried to send {method} {path}.")
        session = SimpleNamespace(**{method.lower(): partial(self._exchange, method, path, fits, version)})
        request = Request(f"{self.url}/api/{path}/", session, token=self._token, **settings)
        answer = retrying(lambda: act(request), is_read=method == "GET", timeout=self._timeout)
        if method != "GET":
            write_log.note(method, f"NetBox {path}")
        return answer

    def _exchange(self, method: str, path: str, fits: Shape, version: str, url: str, headers: Row, **sent: Any) -> Any:
        """NetBox's own answer, for pynetbox. It is told from a gateway's by its API-Version header and its shape."""
        headers = headers | ({"If-Match": version} if version else {})
        response, body = self._send(method, path, url, headers=headers, **sent)
        status, stated = response.status_code, response.headers.get("API-Version")
        if stated:
            self.version = tuple(map(int, re.findall(r"[0-9]{1,4}", stated)))
            self._latest_date = (response.headers.get("Date", ""), time.monotonic())
        if stated and status == _SUCCESS[method] and fits(body):
            return SimpleNamespace(status_code=status, ok=True, json=lambda: body)
        is_own_refusal = bool(stated) and status >= 400
        if is_own_refusal or status in _GATEWAY_REFUSALS or status >= 500:
            raise self._refusal(response, body, method, path)
        msg = (
            f"{self.url} did not answer {method} {path} as NetBox's API does (status {status}). Check netbox_url, "
            "also for http or https, and that a proxy passes on NetBox's answers with their API-Version header."
        )
        raise RequestFailed(502, msg, reason=Reason.WRONG_SERVER)  # As for 502, the request may have been passed on.

    def _send(self, method: str, path: str, url: str, **sent: Any) -> tuple[Any, Any]:
        """The response and its decoded body, within the limits of time and size."""
        seconds, request = _TIMEOUTS_PER_REPLY * self._timeout, f"{method} {path}"
        try:
            with self._slots:
                until = time.monotonic() + seconds
                return deadline.wait_for(partial(self._receive, method, url, until, sent), until)
        except deadline.Expired:
            msg = (
                f"{self.url} did not finish its answer to {request} in {seconds} s. Check it, or raise request_timeout."
            )
            raise RequestFailed(0, msg, reason=TOO_SLOW) from None
        except replies.TooLarge as excess:
            msg = f"{self.url} sent {excess} for {request}, which is past Berth's limit. Check netbox_url."
            raise RequestFailed(0, msg, reason=TOO_LARGE) from None
        except (OSError, urllib3.exceptions.HTTPError) as error:
            reason = Reason.UNTRUSTED_SERVER if "CERTIFICATE_VERIFY_FAILED" in str(error) else None
            cause = getattr(error.args[0], "reason", error) if error.args else error  # Without the long URL.
            raise RequestFailed(0, f"No answer from {self.url} to {request}: {cause}", reason=reason) from None

    def _receive(self, method: str, url: str, until: float, sent: Row) -> tuple[Any, Any]:
        """The body is None unless it is JSON."""
        settings = {"timeout": self._timeout, "verify": self._verify, "allow_redirects": False, "stream": True}
        allowance = replies.Allowance()
        with deadline.replies_until(until), self._session.request(method, url, **settings, **sent) as response:
            response.raw.decode_content = True
            data = allowance.read(response.raw)
        try:
            return response, allowance.parse(data)
        except ValueError:
            return response, None

    def _refusal(self, response: Any, body: Any, method: str, path: str) -> RequestFailed:
        status, reason = response.status_code, None
        body = body or {"detail": response.reason or "no explanation"}
        said = body["detail"] if isinstance(body, dict) and set(body) == {"detail"} else json.dumps(body)
        msg = f"{self.url} answered {status} to {method} {path}: {str(said)[:1000]}"
        if status == 403 and re.search(
            r"invalid.*token|expired|credentials|inactive|disabled", str(said), re.IGNORECASE
        ):
            reason, msg = Reason.UNAUTHORIZED, f"{msg.rstrip('.')}. Check netbox_token."
        elif status == 403:
            action = {"GET": "view", "POST": "add", "PATCH": "change", "DELETE": "delete"}[method]
            msg += f" The token needs the permission to {action} these objects, with no constraint that excludes them."
        elif status == 412:
            reason = Reason.CONFLICT
        elif status == 413:
            msg += " Shorten the comments or custom fields."
        retry_after = response.headers.get("Retry-After")
        if "API-Version" in response.headers:
            return Refused(status, msg, body, reason=reason, retry_after=retry_after)
        return RequestFailed(status, msg, reason=reason, retry_after=retry_after)


def _is_object(body: Any) -> bool:
    return isinstance(body, dict)


def _is_list(body: Any) -> bool:
    return isinstance(body, list) and all(map(_is_object, body))


def _is_row(body: Any) -> bool:
    return _is_object(body) and isinstance(body.get("id"), int)


def _are_rows(body: Any) -> bool:
    return isinstance(body, list) and all(map(_is_row, body))


def _is_page(body: Any) -> bool:
    return _is_object(body) and isinstance(body.get("count"), int) and _are_rows(body.get("results"))


def _page(request: Any) -> tuple[list[Row], int]:
    rows = list(request.get())
    return rows, request.count
