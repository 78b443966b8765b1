"""A tenant's cluster may answer anything, so each object from it is checked before any code reads it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..._core.errors import BerthError, RequestFailed
from ..._core.kube.client import Kube
from ..._core.kube.kinds import SECRET, Obj, Ref
from ..._core.kube.shapes import Required, check_shape
from ..._core.reasons import Reason

_NAME = re.compile(r"[!-~]{1,253}")
_OBJECT = {
    "metadata": Required(
        {
            "name": Required(_NAME),
            "uid": Required(_NAME),
            "resourceVersion": Required(_NAME),
            "namespace": _NAME,
            "labels": {str: str},
            "annotations": {str: str},
            "ownerReferences": [dict],
        }
    ),
    "secrets": [{"name": str}],
    "subjects": [{"kind": Required(str), "name": Required(str), "namespace": str}],
    "data": {str: str},
}


class TargetKube(Kube):
    def _checked(self, ref: Ref, obj: Obj) -> Obj:
        what = f"{ref} in {self.transport.endpoint.server}"
        check_shape(obj, _OBJECT, what)
        if (obj["metadata"].get("namespace") or "") != ref.namespace:
            raise BerthError(Reason.MALFORMED, f"{what} names another namespace. Check the kubeconfig's server.")
        return obj

    def _written(self, ref: Ref, obj: Obj) -> Obj:
        """An odd reply to a write counts as a lost one, so that the write is looked up and reported."""
        try:
            return self._checked(ref, obj)
        except BerthError as error:
            raise RequestFailed(502, error.msg, reason=error.reason) from None

    def get(self, ref: Ref) -> Obj | None:
        obj = super().get(ref)
        return None if obj is None else self._checked(ref, obj)

    def secrets_in(self, namespace: str) -> Iterator[Obj]:
        """Their metadata only."""
        for obj in self.list(SECRET, namespace, metadata_only=True):
            yield self._checked(SECRET.ref(namespace, obj["metadata"]["name"][:253]), obj)

    def create(self, ref: Ref, body: Obj) -> Obj:
        return self._written(ref, super().create(ref, body))

    def patch(self, ref: Ref, seen: Obj, patch: Obj, *, subresource: str = "") -> Obj:
        return self._written(ref, super().patch(ref, seen, patch, subresource=subresource))

    def delete(self, ref: Ref, seen: Obj) -> Obj | None:
        remaining = super().delete(ref, seen)
        return None if remaining is None else self._written(ref, remaining)
