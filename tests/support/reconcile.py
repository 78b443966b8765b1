"""Run the reconcile module, or its engine around a controller that a test brings."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from unittest import mock

from prometheus_client.parser import text_string_to_metric_families

from ansible_collections.berth.infra.plugins.module_utils._core.clock import now, stamp
from ansible_collections.berth.infra.plugins.module_utils._core.kube.kinds import LEASE
from ansible_collections.berth.infra.plugins.module_utils._core.task.context import Mode
from ansible_collections.berth.infra.plugins.module_utils._reconcile import api
from ansible_collections.berth.infra.plugins.module_utils._reconcile import controllers as registry
from ansible_collections.berth.infra.plugins.module_utils._reconcile.watch import Watch
from ansible_collections.berth.infra.plugins.modules.reconcile import MODULE


def least_account(cluster, *kinds):
    """A kubeconfig with exactly the rights that Berth ships for these kinds."""
    name = "-".join(("reconcile", *(kind.replace("IP", "capi") for kind in kinds))).lower()[:50].rstrip("-")
    return cluster.account(name, registry.rules(kinds))


def reconcile(kubeconfig, *, check=False, diff=False, **args):
    return MODULE.execute({"kubeconfig": kubeconfig, **args}, Mode(check=check, diff=diff))


def by_name(result):
    return {entry["name"]: entry for entry in result["resources"]}


@contextmanager
def watching(kubeconfig, **args):
    """A watch whose duration runs out when the block ends. Gives a dict that then holds its result."""
    watches, result = [], {}

    def remembered(reconciler):
        watches.append(Watch(reconciler))
        return watches[0]

    with mock.patch.object(api, "Watch", remembered), ThreadPoolExecutor(1) as thread:
        running = thread.submit(reconcile, kubeconfig, duration=300, **args)
        try:
            yield result
        finally:
            while not running.done():
                for watch in watches:
                    watch._until = 0
                with suppress(TimeoutError):
                    running.exception(0.1)
        result |= running.result()


def altered(monkeypatch, kind, **fields):
    """Give one kind's controller other fields for the length of a test, and return the original."""
    (original,) = registry.chosen([kind])
    controllers = (replace(original, **fields) if one is original else one for one in registry.CONTROLLERS)
    monkeypatch.setattr(registry, "CONTROLLERS", tuple(controllers))
    return original


def hold_lease(cluster, namespace, name, seconds=600):
    """A leader's Lease. It counts in the whole cluster, so use a name that only one test's controller looks for."""
    spec = {"holderIdentity": "leader-0", "leaseDurationSeconds": seconds, "renewTime": stamp(now(), micro=True)}
    cluster.post(LEASE.path(namespace), {"metadata": {"name": name}, "spec": spec})
    return LEASE.ref(namespace, name).path


def samples(text, name, label):
    """One metric's values, by one of its labels."""
    found = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    return {sample.labels[label]: sample.value for sample in found if sample.name == f"berth_reconcile_{name}"}


@contextmanager
def silent_cluster(cluster):
    """Gives a kubeconfig whose server takes connections and never answers, and that server's socket."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(120)
        yield cluster.config(server=f"https://127.0.0.1:{listener.getsockname()[1]}"), listener
