"""Keep credentials out of messages, which may quote what a server or a library said."""

from __future__ import annotations

import base64
import re
from urllib.parse import unquote, urlsplit

HIDDEN = "********"
_LOGIN_IN_URL = re.compile(r"(?<=://)[^/\s]*@")
_SHORTEST = 4  # Anything shorter would blank out parts of ordinary words.


class Secrets:
    """The credentials that one task has seen."""

    def __init__(self) -> None:
        self._known: set[str] = set()

    def add(self, *values: str | None) -> None:
        for value in values:
            if value and len(value.strip()) >= _SHORTEST:
                self._known.update((value.strip(), base64.b64encode(value.encode()).decode()))

    def add_url(self, url: str | None) -> None:
        """Remember the password in a URL, if it has one."""
        try:
            password = urlsplit(url or "").password or ""
        except ValueError:
            return
        self.add(password, unquote(password))

    def scrub(self, text: str) -> str:
        for secret in sorted((known for known in tuple(self._known) if known in text), key=len, reverse=True):
            text = text.replace(secret, HIDDEN)
        return _LOGIN_IN_URL.sub(f"{HIDDEN}@", text)
