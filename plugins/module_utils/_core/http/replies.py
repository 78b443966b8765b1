"""Read a server's JSON within the limits of size and nesting."""

from __future__ import annotations

import json
import math
import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from ..limits import MIB

MAX_DEPTH = 128
MAX_SIZE = 256 * MIB
MAX_LINE = 16 * MIB
TIMEOUTS_PER_VISIT = 10
_CHUNK = 65536
_NOT_PUNCTUATION = bytes(set(range(256)) - set(b'"[]{},'))
_STEPS = bytes.maketrans(b"[{]},", b"\x01\x01\xff\xff\x00")  # As signed bytes: one level in, one out, or neither.
_STRING_OR_BRACKET = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[][{}]', re.DOTALL)


class TooLarge(Exception):
    """Its text says what the server sent."""


@dataclass
class Allowance:
    """What a server may still send. A tenant's cluster has one for a whole visit, any other server for each reply."""

    size: int = MAX_SIZE
    punctuation: float = math.inf
    """Brackets and commas. Parsed, ``[{},{},...]`` takes 25 times the memory of its text."""
    seconds: float = math.inf
    strict: bool = False
    """Whether deep nesting fails the reply. In a list of many tenants' objects it is cut out, so that it stops none."""

    def __post_init__(self) -> None:
        self._too_much = f"more than {self.size // MIB} MiB"
        self._too_many = f"more than {self.punctuation:,} brackets and commas"

    @classmethod
    def of_tenant(cls, timeout: float) -> Allowance:
        return cls(size=16 * MIB, punctuation=1_000_000, seconds=TIMEOUTS_PER_VISIT * timeout, strict=True)

    def read(self, response: Any) -> bytes:
        """The whole body. It counts after decompression."""
        chunks = []
        while chunk := response.read(_CHUNK):
            self.size -= len(chunk)
            if self.size < 0:
                raise TooLarge(self._too_much)
            chunks.append(chunk)
        return b"".join(chunks)

    def parse(self, data: bytes) -> Any:
        """The decoded value, measured before it is built. Raises ``ValueError`` for what is not JSON."""
        unescaped = data.replace(b"\\\\", b"").replace(b'\\"', b"")
        punctuation = unescaped.translate(None, _NOT_PUNCTUATION).replace(b'""', b"")
        self.punctuation -= len(punctuation)
        if self.punctuation < 0:
            raise TooLarge(self._too_many)
        if _depth(punctuation) > MAX_DEPTH:
            if self.strict:
                raise TooLarge(f"JSON nested more than {MAX_DEPTH} deep")
            data = _pruned(data)
        return json.loads(data.decode())


def lines(response: Any) -> Iterator[bytes]:
    """Each line of a long reply that is not blank, as it arrives."""
    rest = bytearray()
    while chunk := response.read1(_CHUNK):
        rest += chunk
        if b"\n" in chunk:
            *whole, rest = rest.split(b"\n")
            yield from (bytes(line) for line in whole if line.strip())
        if len(rest) > MAX_LINE:
            raise TooLarge(f"a line of more than {MAX_LINE // MIB} MiB")


def _depth(punctuation: bytes) -> int:
    outside_strings = b"".join(punctuation.split(b'"')[::2])
    return max(accumulate(array("b", outside_strings.translate(_STEPS))), default=0)


def _pruned(data: bytes) -> bytes:
    """The JSON with null in place of each list or object that lies too deep."""
    kept, start, depth = [], 0, 0
    for token in _STRING_OR_BRACKET.finditer(data):
        if token[0] in (b"[", b"{"):
            depth += 1
            if depth == MAX_DEPTH + 1:
                kept += [data[start : token.start()], b"null"]
                start = len(data)
        elif token[0] in (b"]", b"}"):
            if depth == MAX_DEPTH + 1:
                start = token.end()
            depth -= 1
    return b"".join([*kept, data[start:]])
