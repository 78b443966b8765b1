"""What a plan has seen of a target, and the steps that keep that up to date. Pure."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from ..._core.engine.plan import Stale, Steps
from ..._core.errors import BerthError, Waiting
from ..._core.http.endpoint import Endpoint
from ..._core.kube.kinds import SECRET, Obj, Ref, is_terminating
from ..._core.kube.settle import Live
from ..._core.kube.writes import KubeWrite
from ..._core.reasons import Reason
from ..reasons import ArgoCDReason
from .account import Manager, binding_ref, grant_refs
from .steps import NO_ANSWER, EndTurn, Get, ListSecrets, TakeTurn, TargetWrite
from .tokens import TokenSecret


class Target:
    """A target as one login sees it. Each object is read when a plan first needs it, and only then."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.live: dict[Ref, Obj | None] = {}
        """None for an object that is known to be missing."""
        self.accounts_to_leave: dict[Manager, Obj] = {}
        """Each account as it was while it still named the registration that is leaving it."""
        self._listed: set[str] = set()
        """The namespaces whose Secrets are all in ``live``."""
        self._maybe_made: set[Ref] = set()
        """Missing when read, but a rival who made one object has probably gone on to make these."""

    def get(self, ref: Ref) -> Steps[Obj | None]:
        if ref not in self.live:
            self.live[ref] = yield Get(self.endpoint, ref)
        return self.live[ref]

    def read(self, refs: Iterable[Ref]) -> Steps[None]:
        for ref in refs:
            yield from self.get(ref)

    def read_secrets(self, namespace: str) -> Steps[None]:
        if namespace in self._listed:
            return
        found = yield ListSecrets(self.endpoint, namespace)
        for ref in self._secret_refs(namespace):
            del self.live[ref]
        self.live |= {SECRET.ref_of(obj): obj for obj in found}
        self._listed.add(namespace)

    def secrets(self, namespace: str) -> list[TokenSecret]:
        """Those that ``read_secrets`` found and those made since, unless they are being deleted."""
        found = (self.live[ref] for ref in self._secret_refs(namespace))
        return [TokenSecret.of(obj) for obj in found if obj and not is_terminating(obj)]

    def _secret_refs(self, namespace: str) -> list[Ref]:
        return [ref for ref in self.live if (ref.kind, ref.namespace) == (SECRET, namespace)]

    def forget(self, write: KubeWrite) -> None:
        """Have the next plan read again what this write's conflict or lost reply has put in doubt."""
        self.live.pop(write.ref, None)
        if write.ref.kind == SECRET:
            self._listed.discard(write.ref.namespace)
        if write.verb == "create":
            self._maybe_made = {ref for ref, obj in self.live.items() if obj is None}

    def apply(self, writes: Iterable[KubeWrite]) -> Steps[None]:
        for write in writes:
            try:
                self.live[write.ref] = yield TargetWrite(self.endpoint, write)
            except BerthError as error:
                raise _in_target(error) from None

    def apply_to_grant(self, scope: str, plan: Callable[[str, Live], Sequence[KubeWrite]]) -> Steps[None]:
        """Grant or revoke. Items whose accounts share a binding take turns, or most would run out of retries."""
        yield from self._look_again(grant_refs([scope]))
        ref = binding_ref(scope)
        binding, writes = self.live[ref], plan(scope, self.live)
        if not (binding and writes):
            yield from self.apply(writes)
            return
        try:
            self.live[ref] = yield TakeTurn(self.endpoint, ref, binding["metadata"]["uid"])
            yield from self.apply(plan(scope, self.live))
        except BerthError:
            yield EndTurn()
            raise
        yield EndTurn()

    def _look_again(self, refs: Iterable[Ref]) -> Steps[None]:
        """Read what a rival may have made just before writing it, or each object would cost a setback."""
        for ref in refs:
            if ref in self._maybe_made:
                self._maybe_made.remove(ref)
                self.live[ref] = yield Get(self.endpoint, ref)

    def put_secret(self, write: KubeWrite) -> Steps[TokenSecret]:
        """Create or mark a token Secret. If someone else has its name, the choice of Secret has to be made anew."""
        if self.live.get(write.ref) == write.seen:
            yield from self.apply([write])
        secret = TokenSecret.of(self.live[write.ref] or {})
        if not secret.is_marked_like(TokenSecret.of(write.predicted or {})):
            raise Stale(BerthError(Reason.CONFLICT, f"{write.ref} in the target cluster is in use by someone else."))
        return secret

    def delete_secrets(self, secrets: Iterable[TokenSecret]) -> Steps[None]:
        yield from self.apply(KubeWrite("delete", secret.ref, secret.obj) for secret in secrets)


def _in_target(error: BerthError) -> BerthError:
    """A write's failure, told apart from one in the management cluster."""
    msg = f"In the target cluster: {error.msg}"
    if error.reason in NO_ANSWER:
        return Waiting(ArgoCDReason.TARGET_UNREACHABLE, msg)
    if isinstance(error, Waiting):
        return Waiting(error.reason, msg)
    return BerthError(error.reason, msg)
