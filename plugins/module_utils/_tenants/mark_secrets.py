"""The empty Secrets that say something of a tenant as a whole: that it is protected, and what it is named after."""

from __future__ import annotations

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cached_property

from .._core.errors import BerthError, RequestFailed, as_failure
from .._core.kube.kinds import SECRET, Obj, Ref
from .._core.kube.marks.ownership import COMPONENT, INSTALLATION, Owner
from .._core.task.context import Context

PROTECTION, NAME = "protection", "name"


def ref(namespace: str, name: str, purpose: str) -> Ref:
    if not re.fullmatch("[a-z0-9-]+", name):  # A host's name may have characters that a Secret's may not.
        name = f"{re.sub('[^a-z0-9]', '-', name.lower())}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    return SECRET.ref(namespace, f"{name}-berth-{purpose}")


def selector(context: Context) -> str:
    return f"{INSTALLATION}={context.installation},{COMPONENT} in ({NAME},{PROTECTION})"


class MarkSecrets:
    """One list for both kinds, made when first needed. Reading ``found`` raises if that list failed.

    An account that may not list across namespaces sees those in ``namespaces``. With None, that is an error.
    """

    def __init__(self, context: Context, namespaces: Collection[str] | None = None) -> None:
        self._context, self._namespaces = context, namespaces

    @property
    def found(self) -> dict[Ref, Obj]:
        if isinstance(self._listed, BerthError):
            raise self._listed
        return self._listed

    def of(self, tenant: str, component: str) -> dict[Ref, Obj]:
        return dict(self._by_owner.get((tenant, component), {}))

    def update(self, written: Mapping[Ref, Obj | None]) -> None:
        """Take note of what this run has made of some, or would make in check mode. None means deleted."""
        for each, secret in written.items():
            if earlier := self.found.pop(each, None):
                self._by_owner[_key(earlier)].pop(each, None)
            if secret:
                self._by_owner[_key(secret)][each] = self.found[each] = secret

    @cached_property
    def _by_owner(self) -> dict[tuple[str | None, str], dict[Ref, Obj]]:
        found: dict[tuple[str | None, str], dict[Ref, Obj]] = defaultdict(dict)
        for each, secret in self.found.items():
            found[_key(secret)][each] = secret
        return found

    @cached_property
    def _listed(self) -> dict[Ref, Obj] | BerthError:
        try:
            return self._list()
        except Exception as error:
            return as_failure(error)

    def _list(self) -> dict[Ref, Obj]:
        try:
            return self._list_in(None)
        except RequestFailed as error:
            if error.status != 403 or self._namespaces is None:
                raise
        return {each: obj for name in sorted(self._namespaces) for each, obj in self._list_in(name).items()}

    def _list_in(self, namespace: str | None) -> dict[Ref, Obj]:
        listed = self._context.kube.list(SECRET, namespace, selector=selector(self._context), metadata_only=True)
        return {SECRET.ref_of(secret): secret for secret in listed}


def _key(secret: Obj) -> tuple[str | None, str]:
    owner = Owner.of(secret)
    return (owner.tenant, owner.component) if owner else (None, "")
