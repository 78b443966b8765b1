"""Keep Ansible from templating text that came from a server."""

from __future__ import annotations

from typing import Any

from ansible import template


def as_data(value: Any) -> Any:
    """From ansible-core 2.19, text is data unless it is marked as a template. Before, it is the other way round."""
    if hasattr(template, "trust_as_template"):
        return value
    from ansible.utils.unsafe_proxy import wrap_var

    return wrap_var(value)
