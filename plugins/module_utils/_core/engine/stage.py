"""All that one capability's package offers to the roles, to ``setup`` and to ``reconcile``."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ..kube.kinds import Kind, Obj
from ..task.options import Options, Params
from .capability import Capability
from .controller import Controller
from .explanation import Explanation, plainly
from .finds import Discoverer
from .outcome import Outcome


@dataclass(frozen=True, eq=False)
class Section:
    """One of a tenant's variables, and the capability that serves it."""

    key: str
    """The key in ``tenant_result``. With ``tenant_`` before it, it names the variable."""
    capability: Capability[Any]
    module: str
    """The module whose options the variable holds."""
    shows: Callable[[Params], str | None]
    """What the table under ``-v`` says of a ready item, from its result. None if that is not known yet."""
    entry: str | None = None
    """What the variable's keys name, such as "claim". Without it the variable is one item, named after the tenant."""
    is_parent: bool = False
    """The stage's other items may lie inside these, so these are removed after them."""
    netbox_kind: str | None = None
    """The name of the kind of NetBox record that its items claim. Without it they are objects in the cluster."""
    explain: Callable[[Outcome, Params], Explanation] = plainly
    """What the plan says of an item that changes, given its options as the user wrote them. Pure."""
    planned: tuple[str, ...] = ()
    """The keys of an item's result that a preview predicts exactly. The plan holds them."""

    @property
    def variable(self) -> str:
        return f"tenant_{self.key}"

    @property
    def by_name(self) -> bool:
        """Whether the variable maps names to items."""
        return self.entry is not None

    @property
    def in_cluster(self) -> bool:
        return self.netbox_kind is None


@dataclass(frozen=True, eq=False)
class Stage:
    """A part of an onboarding or offboarding that a tag selects. Each package has one, listed in ``_registry.py``."""

    name: str
    """Also its tag."""
    sections: tuple[Section, ...]
    """In the order of onboarding."""
    other_tags: tuple[str, ...] = ()
    connection_options: Options = field(default_factory=dict)
    """What it adds to ``tenant_connection``."""
    rules: tuple[Obj, ...] = ()
    """The RBAC rules that its modules need. ``setup`` puts them into the cluster role ``berth``."""
    definitions: tuple[Obj, ...] = ()
    """The resource definitions that ``setup`` installs where they are missing."""
    controllers: tuple[Controller, ...] = ()
    marked_kinds: tuple[Kind, ...] = ()
    """Kinds that show a tenant's presence in its namespace, to an account that may not list across namespaces."""
    in_tenant_namespace: bool = True
    """Whether its objects lie in their item's namespace, so that an edit of that namespace would make them again."""
    has_finalizers: bool = False
    """Whether its objects keep a deleted namespace from going until Berth removes them."""
    discoverer: Discoverer | None = None
    """How its objects become options. Without it, ``discover`` leaves its sections out."""

    @property
    def tags(self) -> tuple[str, ...]:
        return (self.name, *self.other_tags)
