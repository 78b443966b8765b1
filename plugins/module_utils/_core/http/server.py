"""One try of one request, whichever library sends it: its limits, its failures and its line in the trace."""

from __future__ import annotations

import ssl
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote_plus

from ..errors import RequestFailed
from ..libraries import optional
from ..reasons import Reason
from ..task.redaction import Secrets
from . import replies
from .deadline import Deadline, Expired
from .replies import Allowance

with optional():
    import urllib3

Trace = Callable[[str], None]
Send = Callable[[], Any]
"""Sends a request, and gives urllib3's response with its body unread."""

_LONGEST_QUOTE = 2000
_LONGEST_TRACED_QUERY = 300


@dataclass(frozen=True)
class Request:
    """What messages and the trace may show of a request. Headers and the body are left out: they hold secrets."""

    method: str
    path: str
    query: str = ""

    def __str__(self) -> str:
        return f"{self.method} {self.path}"


@dataclass(frozen=True)
class Reply:
    status: int
    phrase: str
    headers: Mapping[str, str]
    is_empty: bool
    body: Any
    """The decoded JSON, or None for anything else."""


class Server:
    """The other end of a client. Safe to share between threads."""

    def __init__(self, url: str, secrets: Secrets, trace: Trace | None) -> None:
        self.url = url
        self._secrets = secrets
        self._trace = trace

    def ask(self, request: Request, send: Send, deadline: Deadline, allowance: Allowance) -> Reply:
        """The whole reply, whatever its status. Raises ``RequestFailed`` if there is none within the limits."""
        started = time.monotonic()
        with self._failing(request, deadline), _opened(send, deadline) as response:
            reply = _read(response, allowance)
        self._note(request, reply.status, started)
        return reply

    def follow(self, request: Request, send: Send, deadline: Deadline, allowance: Allowance) -> Iterator[Any]:
        """Each line of a long reply, decoded, as it arrives. The trace shows its start and its end."""
        started = time.monotonic()
        with self._failing(request, deadline), _opened(send, deadline) as response:
            self._note(request, response.status, started)
            if response.status >= 300:
                raise self.refusal(request, _read(response, allowance))
            for line in replies.lines(response):
                yield _decoded(line, allowance)
        self._note(request, "ended", started)

    def refusal(self, request: Request, reply: Reply) -> RequestFailed:
        """The error for a status other than success. Kubernetes and Argo CD explain one in ``message``."""
        body = reply.body if isinstance(reply.body, dict) else {}
        said = body["message"] if isinstance(body.get("message"), str) else reply.phrase
        return RequestFailed(
            reply.status,
            f"{self.url} answered {reply.status} to {request}: {self.quoted(said)}",
            retry_after=reply.headers.get("Retry-After"),
            server_status=body if body.get("kind") == "Status" else None,
        )

    def wrong_server(self, request: object) -> RequestFailed:
        """The error for an answer that is not the API's own. As after a 502, a write may have been passed on."""
        fix = "Check the URL, and any gateway in front of the server."
        msg = f"{self.url} did not answer {request} as its API does. {fix}"
        return RequestFailed(502, msg, reason=Reason.WRONG_SERVER)

    def too_large(self, request: object, excess: object) -> RequestFailed:
        msg = f"{self.url} passed Berth's limit at {request}: it sent {excess}. Check what runs at that address."
        return RequestFailed(0, msg, reason=Reason.REPLY_TOO_LARGE)

    def too_slow(self, request: Request, deadline: Deadline) -> RequestFailed:
        msg = f"{self.url} did not finish its answer to {request} {deadline.words}. Check it, or raise request_timeout."
        return RequestFailed(0, msg, reason=Reason.REPLY_TOO_SLOW)

    def no_answer(self, request: Request, error: Exception) -> RequestFailed:
        reason = Reason.UNTRUSTED_SERVER if _is_untrusted(error) else Reason.UNREACHABLE
        msg = f"No answer from {self.url} to {request}: {self.quoted(str(_without_url(error)))}"
        return RequestFailed(0, msg, reason=reason)

    def quoted(self, said: str, longest: int = _LONGEST_QUOTE) -> str:
        """A server's words, short and safe to print. Scrubbed first, as half a secret would not be recognised."""
        short = self._secrets.scrub(said)[:longest]
        return "".join(character if character.isprintable() else " " for character in short)

    def location(self, request: Request) -> str:
        """The request's URL without its query."""
        return f"{self.url}{request.path}"

    @contextmanager
    def _failing(self, request: Request, deadline: Deadline) -> Iterator[None]:
        """Turn a passed limit or a broken connection into the item's failure, and trace it."""
        started = time.monotonic()
        try:
            yield
        except Expired:
            failure = self.too_slow(request, deadline)
        except replies.TooLarge as excess:
            failure = self.too_large(request, excess)
        except (urllib3.exceptions.HTTPError, OSError) as error:
            failure = self.no_answer(request, error)
        else:
            return
        self._note(request, failure.reason, started)
        raise failure from None

    def _note(self, request: Request, result: object, started: float) -> None:
        if not self._trace:
            return
        milliseconds = 1000 * (time.monotonic() - started)
        url = self.quoted(self.location(request))
        if request.query:
            query = self.quoted(unquote_plus(request.query), _LONGEST_TRACED_QUERY)
            url += f"?{query}..." if len(query) == _LONGEST_TRACED_QUERY else f"?{query}"
        self._trace(f"{request.method} {url}: {result} after {milliseconds:.0f} ms")


@contextmanager
def _opened(send: Send, deadline: Deadline) -> Iterator[Any]:
    with deadline.enforced():
        response = send()
    try:
        with closing(response):  # Ends the connection only if the reply was not read to its end.
            yield response
    finally:
        response.release_conn()


def _read(response: Any, allowance: Allowance) -> Reply:
    data = allowance.read(response)
    phrase = response.reason or "no explanation"
    return Reply(response.status, phrase, response.headers, not data, _decoded(data, allowance))


def _decoded(data: bytes, allowance: Allowance) -> Any:
    try:
        return allowance.parse(data)
    except ValueError:
        return None


def _is_untrusted(error: object) -> bool:
    """Whether the server's certificate was refused. urllib3 and requests wrap that error in their own."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return True
    if isinstance(error, urllib3.exceptions.MaxRetryError):
        return _is_untrusted(error.reason)
    return isinstance(error, Exception) and any(map(_is_untrusted, error.args))


def _without_url(error: Exception) -> object:
    """The cause inside an error of requests, whose own text repeats the whole URL."""
    if error.args and isinstance(error.args[0], urllib3.exceptions.MaxRetryError):
        return error.args[0].reason
    return error
