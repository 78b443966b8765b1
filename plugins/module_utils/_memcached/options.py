"""The options of a memcached set, and how they become a spec."""

from __future__ import annotations

from dataclasses import replace
from decimal import Decimal
from typing import Any

from .._core.durations import duration
from .._core.engine.capability import ITEM_OPTIONS
from .._core.errors import InvalidInput
from .._core.kube import names
from .._core.kube.kinds import Kind, Obj, Ref
from .._core.kube.marks.ownership import Owner
from .._core.task.options import Options, Params, as_dict, is_unset, validate
from .kinds import CLUSTER_ISSUER, COMPONENT, ISSUER
from .reasons import MemcachedReason
from .spec import Ids, Instance, SecretNames, Spec, Tls
from .workloads import tolerations
from .workloads.units import MIB, quantity

_LONGEST_NAME = 52  # A pod's controller-revision-hash label adds 11 characters, and a label holds 63.
_INHERITED: Options = {
    "image": {"type": "str"},
    "node_selector": {"type": "dict"},
    "topology": {"type": "str"},
    "tolerations": {"type": "list", "elements": "raw"},
    "run_as_user": {"type": "int"},
    "run_as_group": {"type": "int"},
    "fs_group": {"type": "int"},
}
_LARGEST_ID = 2**31 - 1
_ISSUERS = {kind.name: kind for kind in (ISSUER, CLUSTER_ISSUER)}
TLS_OPTIONS: Options = {
    "enabled": {"type": "bool", "default": True},
    "issuer": {"type": "str"},
    "issuer_kind": {"type": "str", "default": "Issuer"},
    "issuer_group": {"type": "str", "default": ISSUER.group},
    "with_common_name": {"type": "bool"},
    "duration": {"type": "str", "default": "8760h"},
    "renew_before": {"type": "str"},
    "ca_duration": {"type": "str", "default": "87600h"},
    "ca_overlap": {"type": "str", "default": "24h"},
    "cluster_domain": {"type": "str", "default": "cluster.local"},
}
INSTANCE_OPTIONS: Options = _INHERITED | {
    "replicas": {"type": "int", "default": 1},
    "cache_size": {"type": "int", "default": 64},
    "max_connections": {"type": "int", "default": 1024},
    "verify_mode": {"type": "str", "choices": ["None", "Request", "Require"]},
    "plain_port": {"type": "bool"},
    "resources": {"type": "dict", "options": {"requests": {"type": "dict"}, "limits": {"type": "dict"}}},
    "server_secret": {"type": "str"},
    "client_secret": {"type": "str"},
    "ca_secret": {"type": "str"},
}
OPTIONS: Options = (
    ITEM_OPTIONS
    | _INHERITED
    | {
        "namespace": {"type": "str"},
        "enabled": {"type": "bool", "default": True},
        "backend": {"type": "str", "choices": ["auto", "native", "operator"], "default": "auto"},
        "instances": {"type": "dict"},
        "allow_empty": {"type": "bool", "default": False},
        "tls": {"type": "dict", "options": TLS_OPTIONS},
    }
)


def parse_tls(params: Params, namespace: str) -> Tls:
    lifetime = duration(params["duration"], "tls.duration", "1h")
    renew_before = duration(params["renew_before"], "tls.renew_before", "5m") if params["renew_before"] else None
    if renew_before and renew_before >= lifetime:
        raise InvalidInput(f"tls.renew_before must be shorter than tls.duration ({params['duration']}).")
    issuer = _issuer(params, namespace)
    if params["with_common_name"] and not issuer:
        raise InvalidInput("tls.with_common_name is for a cert-manager issuer. Name one in tls.issuer.")
    return Tls(
        issuer=issuer,
        with_common_name=params["with_common_name"],
        duration=lifetime,
        renew_before=renew_before,
        ca_duration=duration(params["ca_duration"], "tls.ca_duration", "1h"),
        ca_overlap=duration(params["ca_overlap"], "tls.ca_overlap"),
        cluster_domain=names.dns_name(params["cluster_domain"].lower().strip(". "), "tls.cluster_domain"),
    )


def _issuer(params: Params, namespace: str) -> Ref | None:
    group, kind_name = names.dns_name(params["issuer_group"], "tls.issuer_group"), params["issuer_kind"].strip()
    kind = Kind(group, "", "", kind_name, namespaced=False)
    if group == ISSUER.group:
        if kind_name not in _ISSUERS:
            raise InvalidInput(
                "tls.issuer_kind must be one of: Issuer, ClusterIssuer. For any other, set tls.issuer_group too."
            )
        kind = _ISSUERS[kind_name]
    elif not params["issuer"]:
        raise InvalidInput("tls.issuer_group is set, but no issuer. Name one in tls.issuer.")
    elif not (kind_name.isascii() and kind_name.isalnum()):
        raise InvalidInput("tls.issuer_kind must be the name of a kind, such as AWSPCAClusterIssuer.")
    return kind.ref(namespace, names.dns_name(params["issuer"], "tls.issuer")) if params["issuer"] else None


def _ids(params: Params, field: str) -> Ids:
    least = {"run_as_user": 1, "run_as_group": 0, "fs_group": 0}  # The pods never run as root.
    given = [name for name in Ids._fields if params[name] is not None]
    return Ids(**{name: _within(params, name, field, least[name], _LARGEST_ID) for name in given})


def _within(params: Params, name: str, field: str, least: int, most: int) -> int:
    if not least <= params[name] <= most:
        raise InvalidInput(f"{field}.{name} is {params[name]}; use a number from {least} to {most}.")
    return int(params[name])


def _optional_name(params: Params, name: str, field: str) -> str | None:
    return names.dns_name(params[name], f"{field}.{name}") if params[name] else None


def _quantities(resources: Obj, section: str, field: str) -> dict[str, Decimal]:
    amounts = resources.get(section, {})
    return {name: quantity(amount, f"{field}.resources.{section}.{name}") for name, amount in amounts.items()}


def _resources(params: Params, field: str) -> Obj:
    """The requests and limits as text, if a pod could run with them."""
    resources = {}
    for section, amounts in (params["resources"] or {}).items():
        if amounts:
            resources[section] = {name: str(amount).strip() for name, amount in amounts.items() if not is_unset(amount)}
    requests, limits = _quantities(resources, "requests", field), _quantities(resources, "limits", field)
    for name, amount in requests.items():
        if name in limits and amount > limits[name]:
            raise InvalidInput(f"{field}.resources requests more {name} than its limit. Raise the limit.")
    if "memory" in limits and limits["memory"] <= params["cache_size"] * MIB:
        raise InvalidInput(
            f"{field}.resources.limits.memory is {resources['limits']['memory']}, so a cache of "
            f"{params['cache_size']} MiB would be killed as it fills. Raise the limit or lower the cache size."
        )
    return resources


def _check_security(instance: Instance, field: str, *, set_has_tls: bool) -> None:
    if set_has_tls and not instance.own.server and any(instance.own):
        raise InvalidInput(f"{field} names a client_secret or ca_secret, so it needs a server_secret too.")
    if set_has_tls or instance.own.server:
        return
    if instance.verifies:
        raise InvalidInput(f"{field}.verify_mode {instance.verify_mode} needs TLS. Set tls.enabled or server_secret.")
    if instance.plain_port is False:
        raise InvalidInput(f"{field}.plain_port is false, which leaves no port. Set tls.enabled or server_secret.")


def parse_instance(name: str, raw: Any, inherited: Params, *, set_has_tls: bool) -> Instance:
    """One entry of ``instances``. An option that it leaves out is the set's; an empty ``node_selector`` opts out."""
    name = names.dns_label(name, "The instance name", _LONGEST_NAME)
    if not name[0].isalpha():
        raise InvalidInput(f"The instance name {name!r} also names a Service, so it must start with a letter.")
    field = f"instances.{name}"
    params = validate(INSTANCE_OPTIONS, {} if is_unset(raw) else as_dict(raw, field), f"{field}.")
    params |= {key: inherited.get(key) for key in _INHERITED if params[key] is None}
    instance = Instance(
        name=name,
        replicas=_within(params, "replicas", field, 1, 32),
        cache_size=_within(params, "cache_size", field, 2, 2**31 - 1),
        max_connections=_within(params, "max_connections", field, 64, 2**20),
        verify_mode=params["verify_mode"],
        plain_port=params["plain_port"],
        image=params["image"] and params["image"].strip(),
        node_selector=names.label_map(params["node_selector"], f"{field}.node_selector"),
        topology=_optional_name(params, "topology", field),
        resources=_resources(params, field),
        own=SecretNames(
            server=_optional_name(params, "server_secret", field),
            client=_optional_name(params, "client_secret", field),
            ca=_optional_name(params, "ca_secret", field),
        ),
        ids=_ids(params, field),
        tolerations=tolerations.parse(params["tolerations"] or (), f"{field}.tolerations"),
    )
    _check_security(instance, field, set_has_tls=set_has_tls)
    return instance


def memory_for(cache_size: int, max_connections: int) -> str:
    """Memory for the cache, its hash table, the process and each connection."""
    hash_table, process, connections = cache_size // 10, 32, max_connections // 16
    return f"{cache_size + hash_table + process + connections}Mi"


def _with_memory(instance: Instance) -> Instance:
    """The usual memory, unless the user has set any."""
    if any("memory" in amounts for amounts in instance.resources.values()):
        return instance
    memory = {"memory": memory_for(instance.cache_size, instance.max_connections)}
    resources = {section: instance.resources.get(section, {}) | memory for section in ("requests", "limits")}
    return replace(instance, resources=resources)


def _instances(params: Params, *, set_has_tls: bool) -> tuple[Instance, ...]:
    if params["instances"] is None:
        raise InvalidInput("instances is required with state: present, for example {sessions: {replicas: 1}}.")
    if not (params["instances"] or params["allow_empty"]):
        raise InvalidInput("instances is empty, which would remove every instance. Set allow_empty: true to do that.")
    instances, faults = {}, []
    for name, raw in sorted(params["instances"].items()):
        try:
            instance = parse_instance(name, raw, params, set_has_tls=set_has_tls)
            if instance.name in instances:
                raise InvalidInput(f"instances lists {instance.name} twice. Keep one.")
            instances[instance.name] = _with_memory(instance)
        except InvalidInput as error:
            faults.append(error.msg)
    if faults:
        raise InvalidInput(" ".join(faults))
    return tuple(instances.values())


def parse(params: Params) -> Spec:
    name, namespace = names.dns_name(params["name"], "name"), names.dns_label(params["namespace"], "namespace")
    if len(name) > 200:
        raise InvalidInput(f"name has {len(name)} characters; use at most 200, as Secrets are named after it.")
    spec = Spec(namespace, name, Owner.parse(COMPONENT, name, params))
    if params["state"] == "absent":
        return spec
    if not params["enabled"]:
        return replace(spec, absent=MemcachedReason.DISABLED)
    wants_tls = params["tls"] and params["tls"]["enabled"]
    tls = parse_tls(params["tls"], namespace) if wants_tls else None
    instances = _instances(params, set_has_tls=tls is not None)
    return replace(spec, absent=None, adopt=params["adopt"], backend=params["backend"], instances=instances, tls=tls)
