"""What the plan says of a set that changes. The set is one item, whatever objects it has. Pure."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from itertools import pairwise

from .._core.engine.explanation import Action, Explanation, OptionChange, Said, by_object, changed_options
from .._core.engine.outcome import Change, Outcome, Status
from .._core.kube import explaining
from .._core.kube.kinds import SECRET, SERVICE, Obj, dig
from .._core.task.options import Params
from .._core.task.redaction import HIDDEN
from .kinds import ACCESS, BUDGET, CERTIFICATE, INSTANCE, MEMCACHED, STATEFUL_SET, TIMINGS, WHOLE_SET
from .workloads.native import ID_FIELDS, ids_of
from .workloads.pods import server_of

_PODS_ROLL = "pods roll, the cache empties"
_BACKENDS = {STATEFUL_SET.name: "native", MEMCACHED.name: "operator"}
_AUTHORITY, _BUNDLE = "-memcached-ca", "-memcached-trust"
_POD = ("spec", "template", "spec")
_CONTAINER_FIELDS = ("args", "image", "resources", "ports", "volumeMounts", "readinessProbe", "livenessProbe")
_COVERED = {
    STATEFUL_SET.name: (
        ("spec", "replicas"),
        *((*_POD, field) for field in ("nodeSelector", "volumes", "affinity", "topologySpreadConstraints")),
        (*_POD, "tolerations"),
        *((*_POD, "securityContext", field) for field in ID_FIELDS),
        *((*_POD, "containers", "0", field) for field in _CONTAINER_FIELDS),
    ),
    MEMCACHED.name: (("spec",),),
}
_SIZES = ("cache_size", "max_connections")


def explain(outcome: Outcome, options: Params) -> Explanation:
    listed = outcome.values.get("instances") or {}
    prefix = _name_prefix(listed, options)
    by_instance: dict[str, list[Change]] = defaultdict(list)
    for change in outcome.changes:
        by_instance[_instance_of(change).removeprefix(prefix)].append(change)
    shared = by_instance.pop(WHOLE_SET, [])
    only_deletes = all(change.after is None for change in outcome.changes)
    only_creates = all(change.before is None for change in outcome.changes)

    if outcome.status == Status.ABSENT or (only_deletes and not listed):
        had_pods = any(map(_is_workload, outcome.changes))
        return Explanation.of(Action.REMOVE, ["the cache is lost"] if had_pods else [], ", ".join(sorted(by_instance)))
    if only_creates and listed and all(any(map(_begins_instance, by_instance.get(name, ()))) for name in listed):
        labels = [f"{name}: {_new_instance(by_instance[name])}" for name in sorted(listed)]
        return Explanation(Action.ADD, label="; ".join(labels))
    said: list[OptionChange | str] = []
    for name, changes in sorted(by_instance.items()):
        said += _instance(name, changes, _given(f"{prefix}{name}", options), is_listed=name in listed)
    for change in shared:
        said += _secret(change, WHOLE_SET) if explaining.kind_of(change) == SECRET.name else by_object([change])
    if outcome.values.get("backend") == "operator" and any(map(_renews_what_pods_mount, outcome.changes)):
        said.append(_PODS_ROLL)  # infra-operator does that itself.
    said.sort(key=lambda each: each != _PODS_ROLL)  # The gravest must not be cut off a long line.
    return Explanation.of(Action.CHANGE, said)


def _name_prefix(listed: Collection[str], options: Params) -> str:
    """What ``tenant_name_prefix`` has put before the instances' names in the options, and not in the result."""
    given = options.get("instances")
    if not (isinstance(given, Mapping) and given and listed):
        return ""
    prefix = min(map(str, given)).removesuffix(min(listed))
    return prefix if set(given) == {f"{prefix}{name}" for name in listed} else ""


def _object(change: Change) -> Obj:
    return dict(change.after or change.before or {})


def _instance_of(change: Change) -> str:
    return dig(_object(change), "metadata", "labels", INSTANCE) or WHOLE_SET


def _is_workload(change: Change) -> bool:
    return explaining.kind_of(change) in _BACKENDS


def _renews_what_pods_mount(change: Change) -> bool:
    if explaining.kind_of(change) != SECRET.name or change.before is None or change.after is None:
        return False
    is_authority = explaining.name_of(change).endswith(_AUTHORITY)
    return not is_authority and change.before.get("data") != change.after.get("data")


def _begins_instance(change: Change) -> bool:
    """With an issuer, a new instance first gets only its Certificates."""
    return _is_workload(change) or explaining.kind_of(change) == CERTIFICATE.name


def _given(name: str, options: Params) -> Params:
    """The instance's options as the user wrote them, with the set's topology."""
    own = dig(options, "instances", name)
    return {"topology": options.get("topology"), **(own if isinstance(own, Mapping) else {})}


def _new_instance(changes: Sequence[Change]) -> str:
    if workloads := list(filter(_is_workload, changes)):
        return _in_short(_options(workloads[0], {}, _object(workloads[0])))
    return "certificates are requested"


def _in_short(options: Params) -> str:
    replicas = f"{options['replicas']} {'replica' if options['replicas'] == 1 else 'replicas'}"
    return f"{replicas} of {options['cache_size']} MiB{', TLS' if options['tls']['enabled'] else ''}"


def _instance(name: str, changes: Sequence[Change], given: Params, *, is_listed: bool) -> Said:
    """The writes for one instance. Those that only follow its workload's are not named."""
    workloads = list(filter(_is_workload, changes))
    made = [change for change in workloads if change.before is None]
    deleted = [change for change in workloads if change.after is None]
    if made and deleted:
        old, new = (_options(change, given, _object(change)) for change in (deleted[0], made[0]))
        was, becomes = (_BACKENDS[explaining.kind_of(change)] for change in (deleted[0], made[0]))
        yield OptionChange("backend", was, becomes, name)
        yield from changed_options(old, new, name)
        yield _PODS_ROLL
    elif deleted and is_listed:  # The native backend starts in a later run, once the operator's pods are gone.
        yield OptionChange("backend", "operator", "native", name)
        yield f"the cache {name} is lost"
    elif made:
        yield OptionChange(f"instances.{name}", None, _new_instance(made))
    elif deleted:
        yield OptionChange(f"instances.{name}", _new_instance(deleted), None)
        yield f"the cache {name} is lost"

    for change in changes:
        kind = explaining.kind_of(change)
        is_update = change.before is not None and change.after is not None
        if kind in _BACKENDS:
            yield from _workload(name, change, given) if is_update else ()
        elif (made and change.before is None) or (deleted and change.after is None):
            continue
        elif kind == SECRET.name:
            yield from _secret(change, name)
        elif kind == CERTIFICATE.name and is_update:
            yield from _certificate(change, name)
        elif kind in (SERVICE.name, BUDGET.name) and is_update:
            yield from _service(change, follows_workload=bool(workloads))
        else:
            yield from by_object([change])


def _workload(name: str, change: Change, given: Params) -> Said:
    kind = explaining.kind_of(change)
    said = list(explaining.edited(change, partial(_options, change, given), _COVERED[kind], name))
    options = {each.option for each in said if isinstance(each, OptionChange)}
    is_memory_derived = not given.get("resources") and not options.isdisjoint(_SIZES)
    for each in said:
        if not (is_memory_derived and isinstance(each, OptionChange) and each.option.endswith(".memory")):
            yield each
    fields = [each.path for each in explaining.real_differences(change) if each.path[0] == "spec"]
    if kind == STATEFUL_SET.name:
        rolls = any(path[1] == "template" for path in fields)
    else:
        rolls = any(path[1] != "replicas" for path in fields)
    if rolls:
        yield _PODS_ROLL
    elif "replicas" in options:
        yield "clients spread their keys anew, so part of the cache is lost"


def _options(change: Change, given: Params, workload: Obj) -> Params:
    """The instance's options that would give this workload."""
    spec = workload.get("spec") or {}
    options = _native(spec, given) if explaining.kind_of(change) == STATEFUL_SET.name else _operated(spec)
    # A workload that Berth adopts does not say how it is reached, so that counts as unchanged.
    stored = dig(workload, "metadata", "annotations", ACCESS) or dig(_object(change), "metadata", "annotations", ACCESS)
    access = json.loads(stored or "{}")
    name = explaining.name_of(change)
    issued = (f"cert-{name}-svc", f"cert-{name}-mtls")
    for option in ("server_secret", "client_secret", "ca_secret"):
        secret = access.get(option)
        options[option] = None if not secret or secret in issued or secret.endswith(_BUNDLE) else secret
    return options | {
        "replicas": spec.get("replicas"),
        "tls": {"enabled": bool(access.get("tls_port"))},
        "plain_port": bool(access.get("plain_port", True)),
        "verify_mode": access.get("verify_mode", "None"),
    }


def _native(spec: Obj, given: Params) -> Obj:
    pod = dig(spec, "template", "spec") or {}
    container = server_of({"spec": spec})
    arguments = dict(pairwise(container.get("args") or ()))
    sizes = {"cache_size": arguments.get("-m"), "max_connections": arguments.get("-c")}
    return {
        **{option: int(text) if text and text.isdecimal() else None for option, text in sizes.items()},
        "image": container.get("image"),
        "resources": container.get("resources"),
        "node_selector": pod.get("nodeSelector"),
        "topology": _topology(pod, given),
        "tolerations": pod.get("tolerations"),
        **ids_of(pod)._asdict(),
    }


def _topology(pod: Obj, given: Params) -> str | None:
    """A StatefulSet has the placement and not the Topology's name, so only the default can be told from others."""
    affinity = pod.get("affinity") or {}
    terms = dig(affinity, "podAntiAffinity", "preferredDuringSchedulingIgnoredDuringExecution") or ()
    is_default = len(affinity) == len(terms) == 1 and not pod.get("topologySpreadConstraints")
    return None if is_default else str(given.get("topology") or "another")


def _operated(spec: Obj) -> Obj:
    return {
        "cache_size": spec.get("cacheSize"),
        "max_connections": spec.get("maxConn"),
        "image": spec.get("containerImage"),
        "resources": spec.get("resources"),
        "node_selector": spec.get("nodeSelector"),
        "topology": dig(spec, "topologyRef", "name"),
    }


def _service(change: Change, *, follows_workload: bool) -> Said:
    """A Service's ports follow from the options that its workload shows."""
    for each in explaining.edited(change, lambda obj: {}, ()):
        if not (follows_workload and isinstance(each, OptionChange) and each.option.startswith("spec.ports")):
            yield each


def _certificate(change: Change, instance: str) -> Said:
    def options_of(certificate: Obj) -> Params:
        spec = certificate.get("spec")
        tls = {
            "issuer": dig(spec, "issuerRef", "name"),
            "issuer_kind": dig(spec, "issuerRef", "kind"),
            "issuer_group": dig(spec, "issuerRef", "group"),
            "duration": _short_duration(dig(spec, "duration")),
            "renew_before": _short_duration(dig(spec, "renewBefore")),
        }
        return {"tls": tls}

    covered = [("spec", field) for field in ("issuerRef", "duration", "renewBefore")]
    yield from explaining.edited(change, options_of, covered)
    if any(each.path[0] == "spec" and each.path[1] != "renewBefore" for each in explaining.real_differences(change)):
        yield f"cert-manager may issue the certificates of {instance} anew"


def _timings(secret: Obj) -> Params:
    """The durations under ``tls``, which only the bundle's annotation holds."""
    stored = json.loads(dig(secret, "metadata", "annotations", TIMINGS) or "{}")
    return {option: _short_duration(text) for option, text in stored.items()}


def _short_duration(text: str | None) -> str | None:
    """``24h`` for Go's ``24h0m0s``."""
    return text and re.sub("(?<=[hm])(0m)?0s$", "", text)


def _secret(change: Change, instance: str) -> Said:
    """Keys and certificates are named by their role."""
    name = explaining.name_of(change)
    if name.endswith(_AUTHORITY):
        role = "the CA"
    elif name.endswith(_BUNDLE):
        role = "the list of trusted CAs"
    elif instance != WHOLE_SET:
        role = f"the {'client' if name.endswith('-mtls') else 'server'} certificate of {instance}"
    else:
        role = change.title
    if change.before is None or change.after is None:
        yield f"{role} is {'made' if change.before is None else 'deleted'}"
        return
    for each in explaining.edited(change, lambda obj: {}, ()):
        if not (isinstance(each, OptionChange) and each.option.startswith("data.")):
            yield each
    old, new = (_timings(dict(side)) for side in (change.before, change.after))
    if old and new:  # An earlier release stored none.
        yield from changed_options({"tls": old}, {"tls": new})
    before, after = change.before.get("data") or {}, change.after.get("data") or {}
    keys = {key for key in (*before, *after) if after.get(key) != HIDDEN}
    if keys and name.endswith(_AUTHORITY):
        yield "a new CA is made, to sign after the overlap" if "next.crt" in after else "a new CA starts to sign"
    elif "tls.crt" in keys:
        yield f"{role} is renewed"
    elif keys:
        yield "the list of trusted CAs changes"
