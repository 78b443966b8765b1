"""Fill in templates that only name variables, such as ``{{ inventory_hostname }}-kubeconfig``, without Jinja.

Ansible compiles each template anew for every host, which would be the largest part of a run that changes nothing.
Wherever the result could differ from Ansible's, the whole value is left to Ansible.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ansible import template

_JINJA = re.compile(r"\{[{%#]|^#jinja2:")
_VARIABLE = re.compile(r"\{\{ *([A-Za-z_][A-Za-z0-9_]*) *\}\}")
# A name or an address. Before 2.19, ansible-core can turn text that is a Python literal into that value.
_STAYS_TEXT = re.compile(r"(?!(True|False|None)$)([A-Za-z]|[0-9]+\.[0-9]+\.|[0-9]+:)[A-Za-z0-9_.:/@-]*")


class NeedsJinja(Exception):
    pass


def filled(value: Any, variables: Mapping[str, Any]) -> Any:
    """What Ansible's templating would make of the value. Raises ``NeedsJinja`` unless that is certain."""
    if isinstance(value, str):
        return _filled_text(value, variables) if _JINJA.search(value) else value
    if isinstance(value, dict):
        return {key: filled(entry, variables) for key, entry in value.items()}
    if isinstance(value, list):
        return [filled(entry, variables) for entry in value]
    if value is None or isinstance(value, (int, float)):
        return value
    raise NeedsJinja


def _filled_text(text: str, variables: Mapping[str, Any]) -> str:
    def value_of(match: re.Match[str]) -> str:
        value = variables.get(match[1])
        if not isinstance(value, str):
            raise NeedsJinja
        return value

    if not _is_trusted(text):
        raise NeedsJinja
    result = _VARIABLE.sub(value_of, text)
    if not _STAYS_TEXT.fullmatch(result):
        raise NeedsJinja
    return result


def _is_trusted(text: str) -> bool:
    """Whether Ansible would take it for a template. Text that is marked unsafe stays as it is."""
    if hasattr(template, "is_trusted_as_template"):  # ansible-core 2.19 and later
        return bool(template.is_trusted_as_template(text))
    return not hasattr(text, "__UNSAFE__")
