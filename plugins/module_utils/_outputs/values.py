"""Turn outputs into the text that is published. Each must fit a ConfigMap and the annotations of an Argo CD entry."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from .._core.errors import InvalidInput
from .._core.task.options import as_text
from .._core.task.redaction import quoted

MAX_NAMES = 200
MAX_BYTES = 64 * 1024  # A quarter of what Kubernetes allows for all of an object's annotations.
_NAME = re.compile("[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")
_ARGO_CDS_OWN = "managed-by"
_CREDENTIALS = {
    "a private key": re.compile("-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY"),
    "a URL with a password": re.compile(r"://[^/\s:@]*:[^/\s@]+@"),
}
NO_SECRETS = "Outputs are not secret: keep it in a Secret, and publish that Secret's name."


def checked_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise InvalidInput(
            f"The output name {quoted(name)} is not valid; use up to 63 letters, digits, '-', '_' and '.', "
            "starting and ending with a letter or digit."
        )
    if name == _ARGO_CDS_OWN:
        raise InvalidInput(f"The output name {name} is an annotation of Argo CD's own. Choose another.")
    return name


def as_texts(values: Mapping[str, Any]) -> dict[str, str]:
    """The outputs as they are published. Raises ``InvalidInput`` for one that cannot be."""
    if len(values) > MAX_NAMES:
        raise InvalidInput(f"There are {len(values):,} outputs; the limit is {MAX_NAMES}.")
    texts = {checked_name(name): _text(value, f"The output {name}") for name, value in values.items()}
    _check_size(texts)
    for name, text in texts.items():
        _check_no_credential(name, text)
    return texts


def _text(value: Any, field: str) -> str:
    """Text stays as it is, and no value is empty text. The rest is written as JSON, which YAML reads too."""
    if value is None:
        return ""
    plain = _plain(value, field)
    if isinstance(plain, str):
        return plain
    return json.dumps(plain, sort_keys=True, separators=(",", ":"), ensure_ascii=False)


def _plain(value: Any, field: str) -> Any:
    """The value in JSON's types. A fraction or a date is refused, as YAML has already made 1.3 of the version 1.30."""
    if value is None or isinstance(value, (bool, int)):
        return value
    if isinstance(value, Mapping):
        return {as_text(key, f"{field} has a key that"): _plain(entry, field) for key, entry in value.items()}
    if isinstance(value, (list, tuple)):
        return [_plain(entry, field) for entry in value]
    return as_text(value, field)


def _check_size(texts: Mapping[str, str]) -> None:
    sizes = {name: len(name) + len(text.encode()) for name, text in texts.items()}
    total = sum(sizes.values())
    if total > MAX_BYTES:
        largest = max(sizes, key=lambda name: sizes[name])
        raise InvalidInput(f"The outputs have {total:,} bytes; the limit is {MAX_BYTES:,}. The largest is {largest}.")


def _check_no_credential(name: str, text: str) -> None:
    for what, pattern in _CREDENTIALS.items():
        if pattern.search(text):
            raise InvalidInput(f"The output {name} holds {what}. {NO_SECRETS}")
