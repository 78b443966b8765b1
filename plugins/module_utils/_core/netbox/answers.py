"""Tell NetBox's own answers from a gateway's, and word its failures.

An answer is NetBox's if it has the ``API-Version`` header and, for a success, the shape that the request calls for.
"""

from __future__ import annotations

import json
import re
from typing import Any

from ..errors import RequestFailed
from ..http.server import Reply, Request, Server
from ..reasons import Reason

VERSION_HEADER = "API-Version"
ROOT = "/api/"
_SUCCESS = {"GET": 200, "POST": 201, "PATCH": 200, "DELETE": 204}
_ACTIONS = {"GET": "view", "POST": "add", "PATCH": "change", "DELETE": "delete"}
_GATEWAY_REFUSALS = (401, 403, 407, 413, 414, 429)  # These say nothing about a record, whoever sends them.
_LONGEST_QUOTE = 1000
# NetBox answers 403 to a bad token and to a missing permission alike, with no code or header that differs. So this is
# read from its English, which the session asks for. It picks only between two reasons for the same failure.
_BAD_TOKEN = re.compile(r"invalid.*token|expired|credentials|inactive|disabled", re.IGNORECASE)


class Refused(RequestFailed):
    """An error answer from NetBox itself, with its decoded body."""

    def __init__(
        self, status: int, msg: str, body: Any, *, reason: Reason | None = None, retry_after: str | None = None
    ) -> None:
        super().__init__(status, msg, reason=reason, retry_after=retry_after)
        self.body = body


class NetBoxServer(Server):
    """A request's ``path`` is an endpoint such as ``ipam/prefixes``, or ``ROOT``."""

    def check(self, request: Request, reply: Reply, *, sent_list: bool) -> None:
        """Raise unless the reply is NetBox's own word that the request succeeded."""
        is_own = bool(reply.headers.get(VERSION_HEADER))
        if is_own and reply.status == _SUCCESS[request.method] and _fits(request, reply.body, sent_list=sent_list):
            return
        if (is_own and reply.status >= 400) or reply.status in _GATEWAY_REFUSALS or reply.status >= 500:
            raise self.refusal(request, reply)
        msg = (
            f"{self.url} did not answer {request} as NetBox's API does (status {reply.status}). Check netbox_url, "
            "also for http or https, and that a proxy passes on NetBox's answers with their API-Version header. "
            "A sign-on proxy may want netbox_headers or netbox_client_cert."
        )
        raise RequestFailed(502, msg, reason=Reason.WRONG_SERVER)  # As for 502, the request may have been passed on.

    def refusal(self, request: Request, reply: Reply) -> RequestFailed:
        status, reason = reply.status, None
        body = reply.body or {"detail": reply.phrase}
        said = _explanation(body)
        msg = f"{self.url} answered {status} to {request}: {self.quoted(said, _LONGEST_QUOTE)}"
        if status == 403 and _BAD_TOKEN.search(said):
            reason, msg = Reason.UNAUTHORIZED, f"{msg.rstrip('.')}. Check netbox_token."
        elif status in (401, 403) and VERSION_HEADER not in reply.headers:
            msg = f"{msg.rstrip('.')}. A proxy in front of NetBox said so. Check netbox_headers and netbox_client_cert."
        elif status == 403:
            action = _ACTIONS[request.method]
            msg += f" The token needs the permission to {action} these objects, with no constraint that excludes them."
        elif status == 412:
            reason = Reason.CONFLICT
        elif status == 413:
            msg += " Shorten the comments or custom fields."
        retry_after = reply.headers.get("Retry-After")
        if VERSION_HEADER in reply.headers:
            return Refused(status, msg, body, reason=reason, retry_after=retry_after)
        return RequestFailed(status, msg, reason=reason, retry_after=retry_after)

    def too_large(self, request: object, excess: object) -> RequestFailed:
        msg = f"{self.url} sent {excess} for {request}, which is past Berth's limit. Check netbox_url."
        return RequestFailed(0, msg, reason=Reason.REPLY_TOO_LARGE)

    def location(self, request: Request) -> str:
        return f"{self.url}{ROOT}" if request.path == ROOT else f"{self.url}{ROOT}{request.path}/"


def _explanation(body: Any) -> str:
    if isinstance(body, dict) and set(body) == {"detail"}:
        return str(body["detail"])
    return json.dumps(body)


def _fits(request: Request, body: Any, *, sent_list: bool) -> bool:
    if request.method == "DELETE":
        return body is None
    if request.method != "GET":
        return _are_rows(body) if sent_list else _is_row(body)
    if request.path == ROOT:
        return isinstance(body, dict)
    if "/available-" in request.path:
        return isinstance(body, list) and all(isinstance(entry, dict) for entry in body)
    return isinstance(body, dict) and isinstance(body.get("count"), int) and _are_rows(body.get("results"))


def _is_row(body: Any) -> bool:
    return isinstance(body, dict) and isinstance(body.get("id"), int)


def _are_rows(body: Any) -> bool:
    return isinstance(body, list) and all(map(_is_row, body))
