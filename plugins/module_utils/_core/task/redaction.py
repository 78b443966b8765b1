"""Keep credentials out of messages, which may quote what a server or a library said."""

from __future__ import annotations

import base64
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote, urlsplit

HIDDEN = "********"
_LOGIN_IN_URL = re.compile(r"(?<=://)[^/\s]*@")
_RUN_ON = re.compile(r"(token|password|api_key)([:=])[^\s'\"]+", re.IGNORECASE)  # YAML with a space or comma missing.
_PLAIN_NAME = re.compile(r"[A-Za-z][a-z]{0,15}[0-9]{0,2}(([-_.][A-Za-z]?|[A-Z])[a-z]{1,15}[0-9]{0,2}){0,5}")
_SHORTEST = 4  # Anything shorter would blank out parts of ordinary words.
_UNMISTAKABLE = 16


def is_plain_name(text: str) -> bool:
    """Whether it is made of words, like ``parent_prefix`` or ``maxConn`` and unlike a generated credential."""
    return len(text) <= 40 and bool(_PLAIN_NAME.fullmatch(text))


def quoted(text: str, longest: int = 80) -> str:
    """A wrong value for a message: short, and without a credential that has run into it."""
    start = _LOGIN_IN_URL.sub(f"{HIDDEN}@", text)[:longest]
    return repr(re.sub(r"(?is)((?:token|password|key|secret)[:=\s]).+", rf"\1{HIDDEN}", start))


class Secrets:
    """The credentials that one task has seen."""

    def __init__(self) -> None:
        self._by_length: dict[int, set[str]] = defaultdict(set)

    def add(self, *values: str | None) -> None:
        for value in values:
            if value and len(value.strip()) >= _SHORTEST:
                for form in (value.strip(), base64.b64encode(value.encode(errors="replace")).decode()):
                    self._by_length[len(form)].add(form)

    def add_options(self, options: Mapping[str, Mapping[str, Any]], given: Mapping[str, Any]) -> None:
        """Remember what was given for the options that are marked ``no_log``."""
        for name, value in given.items():
            if value is not None and options[name].get("no_log"):
                self.add(*map(str, value.values() if isinstance(value, Mapping) else [value]))

    def add_url(self, url: str | None) -> None:
        """Remember the password in a URL, if it has one."""
        try:
            password = urlsplit(url or "").password or ""
        except ValueError:
            return
        self.add(password, unquote(password))

    def occur_in(self, text: str) -> bool:
        """Whether the text holds a known credential that is too long to be there by chance."""
        return any(len(secret) >= _UNMISTAKABLE for secret in self._found_in(text))

    def _found_in(self, text: str) -> Iterator[str]:
        """A fleet has thousands, so the work is bound by the text. Other threads may be adding to the sets."""
        for length, secrets in tuple(self._by_length.items()):
            starts = range(len(text) - length + 1)
            if len(starts) < len(secrets):
                yield from (part for start in starts if (part := text[start : start + length]) in secrets)
            else:
                yield from (secret for secret in tuple(secrets) if secret in text)

    def scrub(self, text: str) -> str:
        """The text without the known credentials, and without what looks like one."""
        for secret in sorted(self._found_in(text), key=len, reverse=True):
            text = text.replace(secret, HIDDEN)
        text = _LOGIN_IN_URL.sub(f"{HIDDEN}@", text)
        return _RUN_ON.sub(rf"\1\2{HIDDEN}", text)
