"""Which fields a definition keeps, from the cluster's OpenAPI documents. Any account may read those."""

from __future__ import annotations

from ..errors import RequestFailed
from ..http.transport import Transport
from .kinds import Kind, dig


def drops_field(transport: Transport, kind: Kind, field: str) -> bool:
    """Whether the definition is known to leave this field out of ``spec``. A new one's schema is published late."""
    try:
        document = transport.request("GET", f"/openapi/v3{kind.root}")
    except RequestFailed as error:
        if error.status not in (403, 404):
            raise
        return False
    name = ".".join([*reversed(kind.group.split(".")), kind.version, kind.name])
    spec = dig(document, "components", "schemas", name, "properties", "spec")
    fields = dig(spec, "properties")
    return isinstance(fields, dict) and field not in fields and not spec.get("x-kubernetes-preserve-unknown-fields")
