"""From a set's snapshot to its writes, in order. No client and no clock; only new keys are random."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime

from .._core.engine.plan import Plan
from .._core.errors import BerthError
from .._core.kube.kinds import SECRET, Kind
from .._core.kube.settle import made
from .._core.kube.writes import KubeWrite
from .._core.reasons import Reason
from . import shapes
from .draft import Draft, InstanceWrite
from .kinds import CERTIFICATE, MEMCACHED, NATIVE_KINDS, TOPOLOGY, WHOLE_SET
from .observe import Snapshot
from .report import report
from .spec import Instance, Tls
from .tls import authority, issuer, trust
from .workloads import native, operator
from .workloads.access import access_of, check_secrets
from .workloads.health import has_rolled


def plan(draft: Draft) -> Plan:
    """Yield the draft's writes. A refusal stops the instance that the write was for, and no other."""
    refusals: dict[str, BerthError] = {}
    for instance, write in draft.writes:
        if _is_stopped(instance, write, refusals):
            continue
        try:
            draft.answers[write.ref] = yield from made(write)
        except BerthError as refusal:
            refusals[instance] = refusal
    draft.problems |= refusals
    return report(draft)


def _is_stopped(instance: str, write: KubeWrite, refusals: Mapping[str, BerthError]) -> bool:
    if instance in refusals or WHOLE_SET in refusals:
        return True
    removes_shared_object = instance == WHOLE_SET and write.verb == "delete"
    return removes_shared_object and bool(refusals)  # The instance that was refused may still use it.


def next_draft(snapshot: Snapshot, now: datetime, as_of: datetime | None = None) -> Draft:
    """What the set needs now. A change of CA moves on only when nothing is left to write and no pod to roll."""
    spec = snapshot.spec
    draft = _draft(snapshot, now, as_of, rolled_out=False)
    phase = trust.phase_of(snapshot.live.get(spec.bundle))
    if draft.writes or phase is None or phase == spec.planned_rotation:
        return draft
    workloads = {each.name: spec.workload(each) for each in spec.instances if spec.issues_for(each)}
    if stuck := sorted(draft.problems.keys() & {*workloads, *spec.invalid}):
        draft.warnings.append(f"The change of CA in {spec.namespace}/{spec.name} waits for {', '.join(stuck)}.")
        return draft
    if all(has_rolled(ref.kind, snapshot.live[ref]) for ref in workloads.values()):
        return _draft(snapshot, now, as_of, rolled_out=True)
    return draft


def _draft(snapshot: Snapshot, now: datetime, as_of: datetime | None, *, rolled_out: bool) -> Draft:
    """Check every instance, then list the certificates, the workloads and what is left over."""
    draft, spec = Draft(snapshot, now, as_of), snapshot.spec
    backend = operator if spec.uses_operator else native
    for instance in spec.instances:
        with draft.working_on(instance.name):
            _check_shapes(draft, instance)
            backend.admit(draft, instance)
            _check_names(draft, instance)

    admitted = [each for each in spec.instances if each.name not in draft.problems]
    secured = [each for each in admitted if spec.issues_for(each)]
    if spec.tls and secured:
        _ensure_certificates(draft, spec.tls, secured, rolled_out=rolled_out)

    for instance in spec.instances:
        access = draft.access[instance.name] = access_of(draft, instance)
        if instance.name not in draft.problems:
            with draft.working_on(instance.name):
                check_secrets(draft, instance, access)
                backend.ensure(draft, instance, access)

    first = _leftovers(draft, CERTIFICATE, *NATIVE_KINDS)  # They would undo the writes.
    last = _leftovers(draft, SECRET, MEMCACHED)  # By then no template mounts the Secrets.
    draft.writes = [*first, *draft.writes, *last]
    return draft


def _check_shapes(draft: Draft, instance: Instance) -> None:
    refs = draft.spec.parts(instance)
    if instance.topology:
        refs.append(TOPOLOGY.ref(draft.spec.namespace, instance.topology))
    for ref in refs:
        shapes.check(ref, draft.live.get(ref))


def _check_names(draft: Draft, instance: Instance) -> None:
    """Raise if a name that the instance needs is taken."""
    refs = draft.spec.parts(instance)
    for leaf in draft.spec.leaves(instance):
        is_wanted = leaf.certificate in refs
        is_owned = leaf.certificate in draft.owned
        if is_wanted and is_owned:
            refs.remove(leaf.secret)  # It is cert-manager's to write, whatever its marks.
        elif leaf.certificate in draft.live and not (is_wanted or is_owned):
            msg = f"{leaf.certificate} would undo the built-in CA's work. Delete it, or name its issuer in tls.issuer."
            raise BerthError(Reason.NOT_OWNED, msg)
    for ref in refs:
        draft.check_takeable(ref)


def _ensure_certificates(draft: Draft, tls: Tls, instances: Sequence[Instance], *, rolled_out: bool) -> None:
    """These instances share a CA, so a problem with it is a problem of each."""
    leaves = [leaf for instance in instances for leaf in draft.spec.leaves(instance)]
    try:
        draft.check_takeable(draft.spec.bundle)
        if tls.issuer:
            issuer.ensure(draft, tls, tls.issuer, leaves, rolled_out=rolled_out)
        else:
            draft.check_takeable(draft.spec.authority)
            authority.ensure(draft, tls, leaves, rolled_out=rolled_out)
    except BerthError as error:
        draft.problems |= {instance.name: error for instance in instances}


def _leftovers(draft: Draft, *kinds: Kind) -> list[InstanceWrite]:
    """Deletions of what the set owns and no longer wants: kind by kind, and the shared objects last.

    An instance with a problem keeps all that it has, and then so does the set.
    """
    spared = {*draft.problems, WHOLE_SET} if draft.problems else set()
    unwanted = [ref for ref in draft.owned if ref.kind in kinds and ref not in draft.wanted]
    unwanted.sort(key=lambda ref: (kinds.index(ref.kind), draft.owned[ref] == WHOLE_SET, ref.name))
    deletions = []
    for ref in unwanted:
        if draft.owned[ref] not in spared:
            deletions += draft.removal(ref)
    return deletions
