"""A small JSON client and a request log. They share no code with Berth, so they can judge it."""

import json
import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import requests

from tests.lab.common import LabError

WRITE_METHODS = frozenset({"POST", "PUT", "PATCH", "DELETE"})


class ApiError(LabError):
    def __init__(self, response: requests.Response) -> None:
        super().__init__(f"{response.request.method} {response.url}: {response.status_code} {response.text[:2000]}")
        self.status = response.status_code


@dataclass(frozen=True)
class Logged:
    """One request as the server logged it. NetBox fills the first four fields only."""

    method: str
    uri: str
    status: int
    agent: str
    verb: str = ""
    resource: str = ""
    subresource: str = ""
    namespace: str = ""
    name: str = ""
    user: str = ""


class Client(ABC):
    patch_type = "application/json"
    scheme = "Bearer"

    def __init__(self, base: str, token: str, log: Path, verify: str | bool = True) -> None:
        self._base, self._log, self._verify = base, log, verify
        self._headers = {"Authorization": f"{self.scheme} {token}", "User-Agent": "lab", "Accept": "application/json"}
        self._local = threading.local()

    def send(
        self, method: str, path: str, body: Any = None, headers: dict[str, str] | None = None, **query: Any
    ) -> Any:
        if getattr(self._local, "pid", None) != os.getpid():  # A forked process must not share its parent's sockets.
            self._local.pid = os.getpid()
            self._local.session = requests.Session()
            self._local.session.trust_env = False
        response = self._local.session.request(
            method,
            path if path.startswith(self._base) else self._base + path.lstrip("/"),
            json=body,
            params=query,
            headers=self._headers | (headers or {}),
            verify=self._verify,
            timeout=300,
        )
        if response.status_code == 404 and method in ("GET", "DELETE"):
            return None
        if not response.ok:
            raise ApiError(response)
        is_json = response.content and "json" in response.headers.get("Content-Type", "")
        return response.json(object_hook=self._decode) if is_json else response.text

    def _decode(self, record: dict[str, Any]) -> dict[str, Any]:
        """Sees each JSON object of a reply."""
        return record

    def get(self, path: str, **query: Any) -> Any:
        """Return the object, or None on 404."""
        return self.send("GET", path, **query)

    def post(self, path: str, body: Any, **query: Any) -> Any:
        return self.send("POST", path, body, **query)

    def put(self, path: str, body: Any, **query: Any) -> Any:
        return self.send("PUT", path, body, **query)

    def patch(self, path: str, body: Any, **query: Any) -> Any:
        return self.send("PATCH", path, body, {"Content-Type": self.patch_type}, **query)

    def delete(self, path: str, body: Any = None, **query: Any) -> Any:
        """Delete the object; one that is already gone gives None."""
        return self.send("DELETE", path, body, **query)

    def answers(self, path: str) -> bool:
        try:
            return self.get(path) is not None
        except (requests.ConnectionError, ApiError):
            return False

    def mark(self) -> int:
        """The log's present end, to pass as `since`."""
        return self._log.stat().st_size if self._log.exists() else 0

    def requests(
        self, contains: str = "", *, since: int = 0, namespace: str | None = None, agent: str = "berth"
    ) -> list[Logged]:
        """Logged requests whose User-Agent starts with `agent` and that mention `contains`."""
        return [
            entry
            for entry, text in self._parse(self._events(since, contains))
            if contains in text and entry.agent.startswith(agent) and namespace in (None, entry.namespace)
        ]

    def writes(self, contains: str = "", **filters: Any) -> list[Logged]:
        """Like `requests`, without the reads. A write that the server refused still counts."""
        return [entry for entry in self.requests(contains, **filters) if entry.method in WRITE_METHODS]

    @abstractmethod
    def _parse(self, events: Iterator[dict[str, Any]]) -> Iterator[tuple[Logged, str]]:
        """Give each request with the text that `contains` is looked for in."""

    def _events(self, since: int, contains: str) -> Iterator[dict[str, Any]]:
        # Skipping lines before parsing them keeps a long log cheap; only text that no escaping alters may do so.
        needle = contains.encode() if contains.replace("-", "").isalnum() and contains.isascii() else b""
        if self._log.exists():
            with self._log.open("rb") as log:
                log.seek(max(since - 1, 0))
                if since:
                    log.readline()  # A mark can fall inside a line that was being written.
                yield from (json.loads(line) for line in log if needle in line and line.endswith(b"\n"))
