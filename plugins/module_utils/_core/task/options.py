"""Check options, and read them in the forms that inventories and surveys deliver.

Options are declared like Ansible's argument specs. Ansible's own validator is not used because it
fails a whole list for one item, quotes values that may be secret, and takes ``""`` for a value.
"""

from __future__ import annotations

import difflib
import os
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from typing import Any

from ..errors import InvalidInput
from ..limits import check_value
from ..safe_yaml import parse_yaml
from .redaction import is_plain_name, quoted

Params = Mapping[str, Any]
Options = dict[str, dict[str, Any]]

_BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def is_unset(value: object) -> bool:
    """AWX delivers an unanswered question or a blank credential field as an empty string."""
    return value is None or (isinstance(value, str) and not value.strip())


def from_environment(*names: str) -> str | None:
    """The first of these variables that has a value."""
    return next((os.environ[name].strip() for name in names if not is_unset(os.environ.get(name))), None)


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that helps with an unknown name."""
    names = sorted(known)
    close = difflib.get_close_matches(word[:100], names, n=1)
    return f"Did you mean {close[0]}?" if close else f"Use one of: {', '.join(names)}."


def as_text(value: Any, field: str) -> str:
    if isinstance(value, str) and _SURROGATE.search(value):
        raise InvalidInput(f"{field} has a character that is not valid Unicode. Save it as UTF-8.")
    if isinstance(value, str) or type(value) is int:
        return str(value)
    fix = " Put it in quotes." if isinstance(value, (bool, float, date)) else ""
    raise InvalidInput(f"{field} must be text, not a {type(value).__name__}.{fix}")


def as_path(value: Any, field: str) -> str:
    path = as_text(value, field).strip()
    if "\0" in path:
        raise InvalidInput(f"{field} has a NUL character, which no path has. Remove it.")
    return os.path.expanduser(path)


def as_int(value: Any, field: str) -> int:
    if re.fullmatch(r"[+-]?[0-9]{1,40}(\.0+)?", text := str(value).strip()):
        return int(text.split(".")[0])
    raise InvalidInput(f"{field} must be a whole number, not {_shown(value)}.")


def as_bool(value: Any, field: str) -> bool:
    try:
        return _BOOLEANS[str(value).strip().lower()]
    except KeyError:
        raise InvalidInput(f"{field} must be true or false, not {_shown(value)}.") from None


def as_dict(value: Any, field: str) -> dict[str, Any]:
    parsed = parse_yaml(value, field) if isinstance(value, str) else value
    if not isinstance(parsed, Mapping):
        raise InvalidInput(f"{field} must be a mapping such as {{key: value}}, not a {type(parsed).__name__}.")
    return {as_text(key, f"A key in {field}"): entry for key, entry in parsed.items()}


def as_list(value: Any, field: str) -> list[Any]:
    if isinstance(value, str) and not value.lstrip().startswith(("[", "- ")):
        return [part.strip() for part in re.split(r"[,\n]", value) if part.strip()]
    parsed = parse_yaml(value, field) if isinstance(value, str) else value
    if type(parsed) is int:
        return [parsed]
    if not isinstance(parsed, (list, tuple)):
        raise InvalidInput(f"{field} must be a list, not a {type(parsed).__name__}.")
    return list(parsed)


def as_prefix_length(value: Any, field: str) -> int:
    """Read 28, "28" or "/28"."""
    return as_int(value.strip().removeprefix("/") if isinstance(value, str) else value, field)


def _shown(value: object) -> str:
    """A wrong value for a message, or only its type if it is long enough to be a credential."""
    if not isinstance(value, (str, int, float)) or len(str(value)) > 20:
        return f"a {type(value).__name__}"
    return quoted(value) if isinstance(value, str) else repr(value)


_READERS: dict[str, Callable[[Any, str], Any]] = {
    "str": as_text,
    "int": as_int,
    "bool": as_bool,
    "dict": as_dict,
    "list": as_list,
    "path": as_path,
    "raw": lambda value, field: value,
}


def _read(option: Mapping[str, Any], value: Any, field: str) -> Any:
    value = _READERS[option["type"]](value, field)
    if option["type"] == "list":
        element = {**option, "type": option["elements"]}
        return [_read(element, entry, f"{field}[{index}]") for index, entry in enumerate(value)]
    if "options" in option:
        return validate(option["options"], value, f"{field}.")
    if "choices" in option:
        choices = {choice.lower(): choice for choice in option["choices"]}
        if value.strip().lower() not in choices:
            raise InvalidInput(f"{field} cannot be {_shown(value)}. {suggest(value, option['choices'])}")
        return choices[value.strip().lower()]
    return value


def given(options: Options, raw: Params, path: str = "") -> dict[str, Any]:
    """The options that have a value, under their own names. An unknown one is an error."""
    found: dict[str, Any] = {}
    for key, value in raw.items():
        name = key if key in options else _with_alias(key, options)
        if name is None:
            raise _unknown(key, value, options, path)
        if is_unset(value):
            continue
        if options[name].get("elements") != "raw":  # Those are items, and each is checked alone.
            check_value(value, path + name)
        if name in found and found[name] != value:
            raise InvalidInput(f"{path}{name} is given under two names, with different values. Keep one.")
        found[name] = value
    return found


def _with_alias(alias: str, options: Options) -> str | None:
    return next((name for name, option in options.items() if alias in option.get("aliases", ())), None)


def _unknown(key: object, value: object, options: Options, path: str) -> InvalidInput:
    """The error for an unknown key.

    It quotes the key only if that looks like a name: in ``{token:SECRET}``, YAML takes the secret for part of it.
    """
    text = key if isinstance(key, str) else ""
    looks_like_name = is_plain_name(text) and (value is not None or _is_near(text, options))
    if text.lower() in options or looks_like_name:
        return InvalidInput(f"{path}{text} is not an option. {suggest(text.lower(), options)}")
    start = re.split(r"\W", text, maxsplit=1)[0]
    if start in options:
        return InvalidInput(f"{path}{start} runs into its value. Write it as {start}: VALUE, with a colon and a space.")
    place = f" in {path.rstrip('._')}" if path else ""
    return InvalidInput(
        f"A key{place} is not an option. It is not shown, as it may be a secret. {suggest('', options)}"
    )


def _is_near(word: str, known: Iterable[str]) -> bool:
    return bool(difflib.get_close_matches(word, known, n=1, cutoff=0.8))


def validate(options: Options, raw: Params, path: str = "") -> dict[str, Any]:
    """Every option, in its type; one without a value or a default is None."""
    found = given(options, raw, path)
    params: dict[str, Any] = {}
    for name, option in options.items():
        value = found.get(name, option.get("default"))
        if value is None and option.get("required"):
            raise InvalidInput(f"{path}{name} is required.")
        params[name] = None if value is None else _read(option, value, path + name)
    return params
