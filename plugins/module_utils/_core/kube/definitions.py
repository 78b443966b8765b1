"""Compact resource definitions, for clusters that lack the upstream ones.

They give a kind its names, scope and status subresource and keep every field. Validation is left
to Berth's modules, and the upstream definition can be applied over one at any time.
"""

from __future__ import annotations

from collections.abc import Mapping

from .kinds import Kind, Obj, dig

_ANY_FIELDS = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}


def is_compact(stored: Obj) -> bool:
    """Whether a definition is one of these. Only the schema tells: Berth's label outlasts an upstream one's apply."""
    return all(dig(version, "schema", "openAPIV3Schema") == _ANY_FIELDS for version in stored["spec"]["versions"])


def definition(
    stored: Kind,
    *,
    also_served: tuple[str, ...] = (),
    status: bool = True,
    columns: Mapping[str, str] | None = None,
    labels: Mapping[str, str] | None = None,
) -> Obj:
    """The definition of a kind. ``columns`` maps a heading of ``kubectl get`` to a JSONPath."""
    printed = [{"name": name, "type": "string", "jsonPath": path} for name, path in (columns or {}).items()]
    version = {
        "served": True,
        "schema": {"openAPIV3Schema": dict(_ANY_FIELDS)},
        "subresources": {"status": {}} if status else {},
        "additionalPrinterColumns": [
            *printed,
            {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
        ],
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{stored.plural}.{stored.group}", "labels": dict(labels or {})},
        "spec": {
            "group": stored.group,
            "scope": "Namespaced" if stored.namespaced else "Cluster",
            "names": {"kind": stored.name, "plural": stored.plural},
            "versions": [
                {"name": name, "storage": name == stored.version, **version} for name in (stored.version, *also_served)
            ],
        },
    }
