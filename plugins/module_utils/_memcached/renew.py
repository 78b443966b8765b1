"""The writes that renew a set's certificates and roll its pods onto them, and no others. Pure.

All is taken from the set's objects. The spec only says which set is meant, so its edits stay unapplied.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from .._core import clock
from .._core.errors import BerthError
from .._core.kube import merge
from .._core.kube.kinds import Obj, Ref, dig, is_terminating
from .._core.kube.writes import FIELDS, Fit, KubeWrite
from .._core.reasons import Reason
from .draft import Draft
from .kinds import CERTIFICATE, ROTATION, ROTATION_SINCE, STATEFUL_SET, TLS_DIGEST, WHOLE_SET
from .observe import Snapshot
from .reasons import MemcachedReason
from .spec import Access, Instance, Leaf, SecretNames, Tls, certificate_refs
from .tls import authority, issuer, timings, trust
from .tls.pki import Pair
from .workloads import native
from .workloads.health import has_rolled, image_of
from .workloads.stored_access import stored_access

_ANNOTATIONS = (TLS_DIGEST, ROTATION, ROTATION_SINCE)
_CA_KEYS = ("tls.crt", "tls.key", "next.crt", "next.key")
_USAGES = {"svc": "server auth", "mtls": "client auth"}


class _Renewal(Draft):
    """A draft that makes no object, and changes only the keys, certificates and their annotations in a Secret."""

    def _writes_for(self, ref: Ref, body: Obj, instance: str, fit: Fit) -> list[KubeWrite]:
        if not self.holds(ref):
            return []
        live = self.live[ref]
        annotations = {name: dig(body, "metadata", "annotations", name) for name in _ANNOTATIONS}
        dropped = dict.fromkeys(_CA_KEYS) if ref == self.spec.authority else {}
        wanted: Obj = {"metadata": {"annotations": annotations}, "data": dropped | body["data"]}
        if not merge.difference(live, wanted):
            return []
        wanted["metadata"]["annotations"] |= _fields_after(live, wanted)
        return [KubeWrite("patch", ref, live, merge.difference(live, wanted))]

    def holds(self, ref: Ref) -> bool:
        return ref in self.owned and not is_terminating(self.live[ref])


def _fields_after(live: Obj, wanted: Obj) -> Obj:
    """The annotation that lists Berth's fields, as a full run would leave it. Or that run would write it again."""

    def marked(values: Obj) -> Obj:
        return {key: None if value is None else 0 for key, value in values.items()}

    with suppress(ValueError, RecursionError):
        fields = json.loads(dig(live, "metadata", "annotations", FIELDS) or "")
        change = {
            "metadata": {"annotations": marked(wanted["metadata"]["annotations"])},
            "data": marked(wanted["data"]),
        }
        return {FIELDS: merge.compact(merge.merged(fields, change))}
    return {}


def next_renewal(snapshot: Snapshot, now: datetime, as_of: datetime | None = None) -> Draft:
    """What is due. As in a full run, a change of CA moves on only when nothing is left to write and no pod to roll."""
    draft = _renewal(snapshot, now, as_of, rolled_out=False)
    is_changing_ca = trust.phase_of(snapshot.live.get(snapshot.spec.bundle)) is not None
    if draft.writes or draft.problems or not is_changing_ca:
        return draft
    if all(has_rolled(ref.kind, snapshot.live[ref]) for ref in snapshot.workloads):
        return _renewal(snapshot, now, as_of, rolled_out=True)
    return draft


def _renewal(snapshot: Snapshot, now: datetime, as_of: datetime | None, *, rolled_out: bool) -> Draft:
    draft = _Renewal(snapshot, now, as_of)
    instances = []
    for ref in snapshot.workloads:
        with draft.working_on(ref.name):
            access = draft.access[ref.name] = stored_access(ref, draft.live[ref])
            instances.append(_instance(ref, draft.live[ref], access))
    draft.spec = replace(draft.spec, instances=tuple(instances), absent=None if draft.owned else Reason.ABSENT)

    with draft.working_on(WHOLE_SET):
        if any(ref.kind == CERTIFICATE for ref in draft.owned):
            issuer.ensure_bundle(draft, _timings(draft, []), _leaves(draft), rolled_out=rolled_out)
        else:
            _renew_built_in(draft, rolled_out=rolled_out)
    for ref in snapshot.workloads:
        if ref.kind == STATEFUL_SET and ref.name not in draft.problems:  # infra-operator rolls its own pods.
            native.roll_onto_certificates(draft, ref)
    return draft


def _instance(ref: Ref, workload: Obj, access: Access) -> Instance:
    """As far as the report reads it."""
    return Instance(
        name=ref.name,
        replicas=workload["spec"]["replicas"],
        cache_size=0,
        max_connections=0,
        verify_mode=access.verify_mode,
        plain_port=access.plain_port is not None,
        image=image_of(ref.kind, workload),
        node_selector={},
        topology=None,
        resources={},
        own=SecretNames(),
    )


def _leaves(draft: Draft) -> list[Leaf]:
    """The certificates that the set has, each with the names that it has."""
    leaves = []
    for name in sorted(set(draft.owned.values()) - {WHOLE_SET}):
        for suffix, usage in _USAGES.items():
            certificate, secret = certificate_refs(draft.spec.namespace, name, suffix)
            if secret in draft.owned:
                pair = Pair.read(draft.live[secret])
                leaves.append(Leaf(name, certificate, secret, usage, pair.dns_names if pair else []))
    return leaves


def _timings(draft: Draft, leaves: Sequence[Pair]) -> Tls:
    secret = draft.live.get(draft.spec.authority)
    authorities = [pair for pair in (Pair.read(secret), Pair.read(secret, "next")) if pair]
    return timings.stored(draft.live.get(draft.spec.bundle)) or timings.inferred(authorities, leaves, draft.spec.tls)


def _renew_built_in(draft: _Renewal, *, rolled_out: bool) -> None:
    pairs = {}
    leaves = []
    for leaf in _leaves(draft):
        pair = Pair.read(draft.live[leaf.secret])
        if pair and pair.digest == dig(draft.live[leaf.secret], "metadata", "annotations", TLS_DIGEST):
            pairs[leaf.secret] = pair
            leaves.append(leaf)
        elif draft.holds(draft.spec.authority):
            draft.problems[leaf.instance] = _blocked(f"{leaf.secret} was changed by hand, so it is not renewed.")
    if not leaves:
        return
    tls = _timings(draft, list(pairs.values()))
    missing = [ref for ref in (draft.spec.authority, draft.spec.bundle) if not draft.holds(ref)]
    if not missing:
        authority.ensure(draft, tls, leaves, rolled_out=rolled_out)
        return
    for ref, pair in pairs.items():
        if authority.ends_soon(tls, pair, draft.due_at):
            raise _blocked(f"{ref} ends at {clock.stamp(pair.expires)} and cannot be renewed without {missing[0]}.")


def _blocked(problem: str) -> BerthError:
    return BerthError(MemcachedReason.RENEWAL_BLOCKED, f"{problem} Apply the pending changes.")
