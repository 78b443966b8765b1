"""The marks by which Berth knows its Kubernetes objects. They are stored, so they never change."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from ...errors import BerthError, Waiting
from ...reasons import Reason
from ...task.options import Params
from .. import names
from ..kinds import Kind, Obj, Ref, dig
from . import served_by

INSTALLATION = "berth.infra/installation"
TENANT = "berth.infra/tenant"
COMPONENT = "berth.infra/component"
ITEM = "berth.infra/item"  # An annotation, as a name can be too long for a label.
MOVING = "docs/how-to/take-over.md"
_LONGEST_SELECTOR = 3000  # Gateways limit a URL.


@dataclass(frozen=True)
class Owner:
    """The item of a task that an object belongs to."""

    installation: str
    component: str
    item: str
    tenant: str | None = None
    by_role: bool = field(default=False, compare=False)
    """Whether the ``tenant`` role is serving the item. A task is not, even with ``part_of``."""
    adopts_unmarked: bool = field(default=False, compare=False)
    """``tenant_adopt``. Unlike the option ``adopt``, it takes nothing from another of Berth's owners."""

    @classmethod
    def parse(cls, component: str, item: str, params: Params) -> Owner:
        tenant = params["part_of"] and names.label_value(params["part_of"], "part_of")
        by_role, adopts_unmarked = params.get("by_role", False), params.get("adopts_unmarked", False)
        return cls(params["installation"], component, item, tenant, by_role, adopts_unmarked)

    @classmethod
    def of(cls, obj: Obj) -> Owner | None:
        """The owner that the object's marks name."""
        labels = obj["metadata"].get("labels") or {}
        if INSTALLATION not in labels:
            return None
        item = dig(obj, "metadata", "annotations", ITEM) or ""
        return cls(labels[INSTALLATION], labels.get(COMPONENT, ""), item, labels.get(TENANT))

    @property
    def labels(self) -> dict[str, str]:
        tenant = {TENANT: self.tenant} if self.tenant else {}
        return {INSTALLATION: self.installation, COMPONENT: self.component, **tenant}

    @property
    def annotations(self) -> dict[str, str]:
        return {ITEM: self.item}

    def served_by(self, obj: Obj | None) -> str | None:
        """The role's mark, as the object is to have it once this owner has served it."""
        stored = served_by.of(obj) if obj and self.owns(obj) else None
        return served_by.after_serving(stored, by_role=self.by_role)

    def owns(self, obj: Obj) -> bool:
        """Whether the object has this item's marks. A task that names no tenant may work on any tenant's."""
        other = Owner.of(obj)
        if other is None:
            return False
        if self.tenant and other.tenant and self.tenant != other.tenant:
            return False
        return (other.installation, other.component, other.item) == (self.installation, self.component, self.item)

    def adopts(self, obj: Obj | None) -> bool:
        """Whether ``tenant_adopt`` makes the object this item's."""
        return self.adopts_unmarked and obj is not None and Owner.of(obj) is None

    def __str__(self) -> str:
        tenant = f" of tenant {self.tenant}" if self.tenant else ""
        return f"{self.component} {self.item}{tenant} in Berth installation {self.installation}"


def selector(installation: str, component: str) -> str:
    """The label selector for one capability's objects."""
    return f"{INSTALLATION}={installation},{COMPONENT}={component}"


def tenant_selectors(tenants: Iterable[str]) -> list[str]:
    """Label selectors that together match these tenants' objects. Each fits into a URL."""
    groups: list[list[str]] = []
    length = _LONGEST_SELECTOR
    for tenant in sorted(tenants):
        length += len(tenant) + 1
        if length > _LONGEST_SELECTOR:
            groups.append([])
            length = len(tenant)
        groups[-1].append(tenant)
    return [f"{TENANT} in ({','.join(group)})" for group in groups]


def not_owned(ref: Ref, obj: Obj) -> BerthError:
    other = Owner.of(obj)
    whose = f"belongs to {other}" if other else "was not made by Berth"
    return BerthError(
        Reason.NOT_OWNED, f"{ref} exists and {whose}. Choose another name, or set adopt: true to take it over."
    )


def left_to_controller(subject: object, controller: Obj) -> Waiting:
    """What ``tenant_adopt`` says of an object that it leaves alone."""
    msg = f"{subject} is left to its controller, {controller['kind']} {controller['name']}. See {MOVING}."
    return Waiting(Reason.CONTROLLER_OWNS, msg)


def reference_to(kind: Kind, obj: Obj, *, controller: bool = True) -> Obj:
    """An entry for ``metadata.ownerReferences``."""
    return {
        "apiVersion": kind.api_version,
        "kind": kind.name,
        "name": obj["metadata"]["name"],
        "uid": obj["metadata"]["uid"],
        "controller": controller,
        "blockOwnerDeletion": True,
    }


def controller_of(obj: Obj) -> Obj | None:
    """The owner reference that names the object's controller."""
    references = dig(obj, "metadata", "ownerReferences") or ()
    return next((reference for reference in references if reference.get("controller")), None)
