"""Read the admin kubeconfigs of a batch."""

from __future__ import annotations

import base64
from collections.abc import Mapping, Sequence

from .._core.errors import BerthError, Waiting, as_failure
from .._core.http.endpoint import Endpoint
from .._core.kube import kubeconfig
from .._core.kube.kinds import Obj, Ref
from .._core.reasons import Reason
from .._core.task.context import Context
from .reasons import ArgoCDReason
from .spec import Source

Admin = Endpoint | BerthError | None
"""Where an item's kubeconfig leads, or why it cannot be used. None if the item names none."""
_Secrets = Mapping[Ref, Obj | BerthError | None]


def server_of(admin: Admin) -> str | None:
    return admin.server if isinstance(admin, Endpoint) else None


def load(context: Context, sources: Sequence[Source | None]) -> list[Admin]:
    """For each source its endpoint, or why it has none."""
    secrets = _read(context, sorted({source.secret.ref for source in sources if source and source.secret}))
    results: list[Admin] = []
    for source in sources:
        try:
            results.append(_endpoint(source, secrets) if source else None)
        except Exception as error:
            results.append(as_failure(error))
    return results


def _read(context: Context, refs: Sequence[Ref]) -> _Secrets:
    """Each by its name: no selector picks these alone, and a list would download everybody's Secrets."""
    outage: list[BerthError] = []

    def one(ref: Ref) -> Obj | BerthError | None:
        if outage:  # Or each would wait for it in turn.
            return outage[0]
        try:
            return context.kube.get(ref)
        except BerthError as error:
            if error.reason in (Reason.UNREACHABLE, Reason.REPLY_TOO_SLOW):
                outage.append(error)
            return error

    return dict(zip(refs, context.map(one, refs), strict=True))


def _endpoint(source: Source, secrets: _Secrets) -> Endpoint:
    if source.secret is None:
        return kubeconfig.load(source.given, "cluster_kubeconfig", source.context)
    ref, key = source.secret.ref, source.secret.key
    secret = secrets.get(ref)
    if isinstance(secret, BerthError):
        raise secret
    if secret is None:
        raise Waiting(Reason.SECRET_MISSING, f"{ref}, with the cluster's kubeconfig, does not exist yet.")
    data = secret.get("data") or {}
    if key not in data:
        raise BerthError(
            ArgoCDReason.KEY_MISSING, f"{ref} has no key {key}. Its keys are: {', '.join(sorted(data)) or 'none'}."
        )
    try:
        text = base64.b64decode(data[key] or "")
        return kubeconfig.load_foreign(text, f"Key {key} of {ref}", source.context, trusted=source.trusted)
    except BerthError as error:
        if error.reason != Reason.UNSAFE_KUBECONFIG:
            raise
        fix = "Put the credentials into it, or set trust_kubeconfig: true if you trust whoever can write that Secret."
        raise BerthError(error.reason, f"{error.msg} {fix}") from None
