"""What the plan says of a registration that changes. Pure."""

from __future__ import annotations

from collections.abc import Sequence

from .._core.engine.explanation import Action, Explanation, Said, by_object, changed_options
from .._core.engine.outcome import Change, Outcome, Status
from .._core.kube import explaining
from .._core.kube.kinds import CLUSTER_ROLE, CLUSTER_ROLE_BINDING, ROLE, ROLE_BINDING, SECRET, SERVICE_ACCOUNT, Obj
from .._core.task.options import Params
from .._core.task.redaction import HIDDEN
from .note import Note
from .target.account import ACCOUNT

_TOKEN_REPLACED = "the token is replaced"
_ENTRY = "Argo CD cluster "
_CLUSTER_WIDE = (CLUSTER_ROLE.name, CLUSTER_ROLE_BINDING.name)
_NAMESPACED = (ROLE.name, ROLE_BINDING.name)
_SETTINGS = ("name", "server", "project", "shard", "namespaces")


def explain(outcome: Outcome, options: Params) -> Explanation:
    entries = [change for change in outcome.changes if change.title.startswith(_ENTRY)]
    in_target = [change for change in outcome.changes if not change.title.startswith(_ENTRY)]
    stored = [change for change in entries if change.after is not None]
    deleted = [change for change in entries if change.after is None]
    if outcome.status == Status.ABSENT or (deleted and not stored and outcome.status != Status.READY):
        return _removal(outcome, deleted, in_target)

    extras = [f"a second entry, {change.title.removeprefix(_ENTRY)}, is deleted" for change in deleted]
    if not stored:
        return Explanation.of(Action.CHANGE, [*_in_target(in_target, has_new_token=False), *extras])
    before, after = dict(stored[0].before or {}), dict(stored[-1].after or {})
    if "server" not in before:  # There was no entry, or only one that reserved the name.
        return Explanation.of(Action.ADD, [*_new_rights(after), *extras], after.get("server") or after["reserved_for"])

    said = [*explaining.adoption({"metadata": before}, {"metadata": after}), *_edits(before, after)]
    has_new_config = any((change.after or {}).get("config") != HIDDEN for change in stored)
    has_new_token = has_new_config and _has_other_token(before, after, in_target)
    if has_new_token:
        said.append(_TOKEN_REPLACED)
    elif has_new_config and Note.load(before.get("record")) is None:
        said.append(f"Argo CD connects with the token of {ACCOUNT}")
    elif has_new_config and before["server"] == after["server"]:
        said.append("its connection settings are written anew")
    if before["server"] != after["server"]:
        # Only the real run can tell whether the two addresses lead to different clusters.
        in_target = [change for change in in_target if not change.title.endswith(f" in {before['server']}")]
        said.append("if the old server is another cluster, Argo CD loses its rights there")
    return Explanation.of(Action.CHANGE, [*said, *_in_target(in_target, has_new_token=has_new_token), *extras])


def _has_other_token(before: Obj, after: Obj, in_target: Sequence[Change]) -> bool:
    """A preview reads no token, so this goes by the token's Secret. A long-lived one gives the same token again."""
    if any(explaining.kind_of(change) == SECRET.name and change.before is None for change in in_target):
        return True
    old, new = Note.load(before.get("record")), Note.load(after.get("record"))
    if old is None or new is None:
        return False
    return bool(old.expires_at) or (old.account_uid, old.token_secret) != (new.account_uid, new.token_secret)


def _removal(outcome: Outcome, deleted: Sequence[Change], in_target: Sequence[Change]) -> Explanation:
    consequences = ["Argo CD forgets the cluster"] if deleted else []
    if in_target:
        consequences.append("its token and rights there are withdrawn")
    return Explanation.of(Action.REMOVE, consequences, outcome.values.get("server") or "")


def _new_rights(entry: Obj) -> Said:
    if "server" in entry:
        yield f"Argo CD gets all rights in {', '.join(entry.get('namespaces', ())) or 'the cluster'}"


def _edits(before: Obj, after: Obj) -> Said:
    """An entry that Berth adopts has no note, so nothing is known of the options that only the note holds."""
    yield from changed_options(_settings(before), _settings(after))
    old, new = Note.load(before.get("record")), Note.load(after.get("record"))
    if old and new:
        yield from changed_options(_noted(old), _noted(new))
        if old.ca_digest != new.ca_digest:
            yield "the cluster's CA changes"


def _settings(entry: Obj) -> Params:
    settings = {name: entry.get(name) for name in _SETTINGS}
    settings["cluster_resources"] = bool(entry.get("cluster_resources"))
    return settings | explaining.metadata_options({"metadata": entry})


def _noted(note: Note) -> Params:
    return {
        "namespace": note.namespace or None,
        "system_namespace": note.system_namespace,
        "kubeconfig_secret": dict(zip(("namespace", "name", "key"), note.kubeconfig_secret, strict=False)),
        "cluster_context": note.context or None,
        "token_lifetime": note.lifetime or None,
    }


def _in_target(changes: Sequence[Change], *, has_new_token: bool) -> Said:
    """The writes in the tenant's cluster. No value is quoted from there, as the tenant controls it."""
    for change in changes:
        kind = explaining.kind_of(change)
        is_update = change.before is not None and change.after is not None
        if is_update and not list(by_object([change])):
            continue  # It changes only marks.
        if kind in (*_CLUSTER_WIDE, *_NAMESPACED):
            yield _rights(change)
        elif kind == SERVICE_ACCOUNT.name and not is_update:
            yield f"the account {ACCOUNT} is {'made' if change.before is None else 'deleted'}"
        elif kind != SECRET.name or is_update:
            yield f"{change.title} is written"
        elif not has_new_token:
            yield "a token is made" if change.before is None else "an earlier token is revoked"


def _rights(change: Change) -> str:
    kind, _, place = change.title.partition(" ")
    scope = "the cluster" if kind in _CLUSTER_WIDE else place.partition("/")[0]
    if change.after is None or _loses_subject(change):
        return f"Argo CD loses its rights in {scope}"
    return f"Argo CD gets all rights in {scope}"


def _loses_subject(change: Change) -> bool:
    before, after = ((side or {}).get("subjects") or () for side in (change.before, change.after))
    return len(after) < len(before)
