"""The mark that says whether the ``tenant`` role alone serves an item, so that ``tenant_prune`` may remove it.

The mark only ever moves one way: none, ``role``, ``role-and-task``. So a role and a task that both list an item each
write it once, and the inventory can never prune what a task still asks for. Its values are stored, and never change.
"""

from __future__ import annotations

from collections.abc import Iterable

from ..kinds import Obj, dig

LABEL = "berth.infra/served-by"
ROLE = "role"
ROLE_AND_TASK = "role-and-task"


def after_serving(stored: str | None, *, by_role: bool) -> str | None:
    """The mark that an item has once it is served. ``stored`` is None for a new item, or one that changes owner."""
    if stored is None:
        return ROLE if by_role else None
    if stored == ROLE and not by_role:
        return ROLE_AND_TASK
    return stored


def of(obj: Obj) -> str | None:
    mark: str | None = dig(obj, "metadata", "labels", LABEL)
    return mark


def is_roles(obj: Obj) -> bool:
    """Whether the item that this one object stands for is the role's alone."""
    return of(obj) == ROLE


def is_role_alone(marks: Iterable[str | None]) -> bool:
    """Whether an item with these marks, one from each of its objects, is the role's alone.

    An object with none does not count against it: cert-manager makes some of a set's.
    """
    return set(marks) - {None} == {ROLE}
