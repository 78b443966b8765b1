# mypy: disable-error-code="import-not-found,import-untyped"
"""NetBox's WSGI application with tokens and an access log. It runs under NetBox's interpreter, not the tests'."""

import gc
import io
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import unquote_plus

from netbox.wsgi import application as netbox

ROOT = Path(os.environ["NETBOX_ROOT"])


def application(environ: dict[str, Any], start_response: Callable[..., Any]) -> Any:
    """Log before answering. Gunicorn logs afterwards, so a test could count too early and miss a request."""
    body = environ["wsgi.input"].read()
    environ["wsgi.input"] = io.BytesIO(body)

    def log_and_start(status: str, *rest: Any) -> Any:
        entry = {
            "method": environ["REQUEST_METHOD"],
            "uri": unquote_plus(environ["RAW_URI"]),
            "status": int(status[:3]),
            "agent": environ.get("HTTP_USER_AGENT", ""),
            "body": body.decode(errors="replace"),
        }
        if entry["agent"] != "lab":
            with (ROOT / "access.jsonl").open("ab", buffering=0) as log:
                log.write(json.dumps(entry).encode() + b"\n")
        return start_response(status, *rest)

    return netbox(environ, log_and_start)


def make_tokens() -> None:
    """Done here because a separate `netbox shell` would load Django a second time."""
    from django.db import connections
    from users.models import Token, User

    admin, _ = User.objects.get_or_create(username="admin", is_superuser=True)
    if hasattr(Token, "version"):
        old, new = Token(user=admin, version=1), Token(user=admin, version=2)
        old.save()
        new.save()
        tokens = {"v1": old.token, "v2": f"nbt_{new.key}.{new.token}"}
    else:  # Before 4.5 there is one kind.
        tokens = dict.fromkeys(("v1", "v2"), Token.objects.create(user=admin).key)
    connections.close_all()  # The workers are forked from this process and must not share its connection.
    partial = ROOT / "tokens.partial"
    partial.write_text(json.dumps(tokens))
    partial.replace(ROOT / "tokens.json")


if not (ROOT / "tokens.json").exists():
    make_tokens()

if not os.environ.get("STOCK_NETBOX"):
    from netbox_filters import skip_unused_filters

    skip_unused_filters()
    gc.freeze()  # A full collection of all that Django has loaded takes most of a second.
