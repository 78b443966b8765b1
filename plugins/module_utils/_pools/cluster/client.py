"""The cluster as pools and claims use it. It remembers the writes that check mode predicts, and its reads show them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from ..._core import clock
from ..._core.engine.outcome import Change
from ..._core.errors import BerthError, InvalidInput, RequestFailed
from ..._core.kube import leaders, names, schemas
from ..._core.kube.kinds import Kind, Obj, Ref, dig, is_terminating
from ..._core.kube.writes import KubeWrite
from ..._core.reasons import Reason
from ..._core.task.context import Context
from .. import kinds
from ..kinds import Key
from ..model.layout import GRACE
from ..model.occupant import Occupant
from ..reasons import PoolReason
from .memory import Addresses, CatchUp, Handover

_PROVIDER_WEBHOOKS = (
    "capi-ipam-in-cluster-validating-webhook-configuration and capi-ipam-in-cluster-mutating-webhook-configuration"
)


@dataclass(frozen=True)
class IpamWrite:
    """A ``KubeWrite`` that goes through the ``IpamClient``. Its answer is None once the object is gone."""

    write: KubeWrite

    def send(self, client: IpamClient) -> Obj | None:
        return client.send(self.write)

    def predict(self, client: IpamClient) -> Obj | None:
        return client.predict(self.write)

    def describe(self) -> Change:
        return self.write.describe()


class CreateForProvider(IpamWrite):
    """Create a claim that the running provider is to serve. The prediction is that it does."""

    def predict(self, client: IpamClient) -> Obj:
        claim = super().predict(client) or {}
        return claim | {"status": {"addressRef": {"name": self.write.ref.name}}}


def _predictions(context: Context) -> dict[Ref, Obj | None]:
    """Shared by the whole task, so that claims are predicted from pools that were only predicted."""
    return {}


def _drops_grace_period(context: Context) -> dict[Kind, bool]:
    return {}


class IpamClient:
    def __init__(self, context: Context, claim_kind: Kind | None = None) -> None:
        self.context, self.kube = context, context.kube
        self._predicted = context.shared(_predictions)
        self.claim_kind = claim_kind or self._newest_served(kinds.CLAIM_VERSIONS)
        self.address_kind = kinds.ADDRESS_VERSIONS[kinds.CLAIM_VERSIONS.index(self.claim_kind)]
        self.handover = context.shared(Handover)
        self._catch_up = CatchUp(self.address_kind)

    def _newest_served(self, versions: Sequence[Kind]) -> Kind:
        """The newest version is the stored one, which needs no conversion webhook."""
        return next((kind for kind in versions if self.kube.serves(kind)), versions[0])

    @cached_property
    def cluster_kind(self) -> Kind:
        return self._newest_served(kinds.CLUSTER_VERSIONS)

    def now(self) -> datetime:
        """The server's time, which its Leases and deletion timestamps are on."""
        return self.kube.transport.clock.now()

    def provider_leases(self) -> list[leaders.HeldLease]:
        return leaders.held_leases(self.kube, [kinds.PROVIDER_LEASE])

    def not_served(self, kind: Kind) -> BerthError | None:
        """The failure to report if the cluster does not serve this kind."""
        if self.kube.serves(kind):
            return None
        msg = f"The cluster has no {kind.name} in {kind.api_version}. Install its definition (berth.infra.setup)."
        return BerthError(Reason.KIND_NOT_INSTALLED, msg)

    def find(self, refs: Iterable[Ref]) -> dict[Ref, Obj]:
        """Those of these objects that exist."""
        wanted = {ref for ref in refs if _can_exist(ref)}
        found = self.kube.find(wanted - self._predicted.keys())
        self._catch_up.saw(wanted, found)
        return found | {ref: obj for ref in wanted if (obj := self._predicted.get(ref))}

    def find_named(self, kind: Kind, keys: Iterable[Key]) -> dict[Key, Obj]:
        found = self.find(kind.ref(*key) for key in keys)
        return {(ref.namespace, ref.name): obj for ref, obj in found.items()}

    def listed(self, kind: Kind, namespaces: Collection[str] | None = None) -> dict[Ref, Obj]:
        """All objects of the kind, in these namespaces or everywhere."""
        live = self.kube.list(kind) if namespaces is None else self.kube.list_in(kind, namespaces)
        found: dict[Ref, Obj | None] = {kind.ref_of(obj): obj for obj in live}
        for ref, obj in self._predicted.items():
            if ref.kind == kind and (namespaces is None or ref.namespace in namespaces):
                found[ref] = obj
        return {ref: obj for ref, obj in found.items() if obj}

    def addresses(self, namespaces: Collection[str] | None) -> Addresses:
        """All IPAddresses in these namespaces or everywhere, with those that this client has just created."""
        is_one_list = namespaces is None or len(namespaces) == 1
        if self.context.check or not is_one_list:
            self._catch_up.forget()
            return _by_key(self.listed(self.address_kind, namespaces).values())
        namespace = None if namespaces is None else next(iter(namespaces))
        if (caught_up := self._catch_up.addresses(self.kube, namespace)) is not None:
            return caught_up
        listed, version = self.kube.list_with_version(self.address_kind, namespace)
        addresses = _by_key(listed)
        if version:
            self._catch_up.keep(namespace, version, addresses)
        return addresses

    def _check_grace_period(self, write: KubeWrite) -> None:
        """Refuse a grace period that an older definition would drop, so that addresses were reused at once."""
        if not dig(write.body, "spec", GRACE):
            return
        kind, drops = write.ref.kind, self.context.shared(_drops_grace_period)
        if kind not in drops:
            drops[kind] = schemas.drops_field(self.kube.transport, kind, GRACE)
        if drops[kind]:
            raise BerthError(
                PoolReason.FIELD_NOT_KEPT,
                f"reuse_grace_period needs {GRACE}, which this cluster's {kind.name} does not have. Leave it out, "
                f"or install the definitions of {kinds.PROVIDER} from after v1.1.0-rc.2.",
            )

    def send(self, write: KubeWrite) -> Obj | None:
        self._check_grace_period(write)
        self.handover.read, answer = None, None
        try:
            answer = _unless_gone(write.send(self.kube))
        except RequestFailed as error:
            if _is_from_dead_webhook(error):
                raise _webhook_unavailable(write.ref, error) from None
            raise
        finally:
            self._catch_up.wrote(write, answer)
        return answer

    def predict(self, write: KubeWrite) -> Obj | None:
        """What ``send`` would give, with the fields that the server fills in and later plans rest on."""
        if write.verb == "create" and self.context.mode.exact and (error := self.not_served(write.ref.kind)):
            raise error
        self._check_grace_period(write)
        self.handover.read = None
        obj, now = write.predicted or write.seen or {}, clock.stamp(self.now())
        filled = {"deletionTimestamp": now} if write.verb == "delete" else {"uid": "(new)", "creationTimestamp": now}
        self._predicted[write.ref] = _unless_gone(obj | {"metadata": filled | obj["metadata"]})
        return self._predicted[write.ref]


def _by_key(addresses: Iterable[Obj]) -> Addresses:
    return {occupant.key: occupant for occupant in map(Occupant.of, addresses)}


def _unless_gone(obj: Obj | None) -> Obj | None:
    """The server answers the removal of a deleted object's last finalizer with that object, although it is gone."""
    if obj and is_terminating(obj) and not obj["metadata"].get("finalizers"):
        return None
    return obj


def _can_exist(ref: Ref) -> bool:
    """A stored claim can name anything, and the server refuses to look some names up, which would fail the batch."""
    try:
        return names.dns_name(ref.name, "name") == ref.name
    except InvalidInput:
        return False


def _is_from_dead_webhook(error: RequestFailed) -> bool:
    """Whether the API server's Status says that it could not call a webhook.

    The server has no reason of its own for that, so this is the pools' one reading of its English. An admission
    webhook is named in the cause of an ``InternalError``, and a conversion webhook only in the message.
    """
    status = error.server_status
    if "conversion webhook" in str(dig(status, "message")):
        return True
    causes = dig(status, "details", "causes")
    if dig(status, "reason") != "InternalError" or not isinstance(causes, list):
        return False
    return any("failed calling webhook" in str(dig(cause, "message")) for cause in causes)


def _webhook_unavailable(ref: Ref, error: RequestFailed) -> BerthError:
    if ref.kind in kinds.POOL_KINDS:
        fix = f"Start {kinds.PROVIDER}, or delete {_PROVIDER_WEBHOOKS}"
    else:
        fix = "Start Cluster API's core controller, or remove its webhooks for this kind"
    return BerthError(PoolReason.WEBHOOK_UNAVAILABLE, f"A webhook for {ref} does not answer. {fix}. {error.msg}")
