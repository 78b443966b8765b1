"""Tables that show what a planner decides: a situation and a task, then the writes and the outcome.

A situation is a list of events, such as an earlier run or someone's edit. They play on clusters that are
dictionaries, at a fixed time. Objects are named as in "Secret cert-a-svc", or as in "Role apps/admin"
outside the cluster's home namespace.
"""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count
from types import SimpleNamespace
from typing import Any, NamedTuple
from unittest.mock import patch

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core import clock
from ansible_collections.berth.infra.plugins.module_utils._core.errors import BerthError
from ansible_collections.berth.infra.plugins.module_utils._core.kube.kinds import dig
from ansible_collections.berth.infra.plugins.module_utils._core.kube.merge import merged
from ansible_collections.berth.infra.plugins.module_utils._core.task.context import COMMON_OPTIONS, Context, Mode
from ansible_collections.berth.infra.plugins.module_utils._core.task.options import validate

START = datetime(2030, 1, 1, tzinfo=UTC)
ABSENT = {"state": "absent"}
ADOPT = {"adopt": True}
CONTROLLED = {
    "metadata": {
        "ownerReferences": [{"apiVersion": "v1", "kind": "Other", "name": "o", "uid": "o", "controller": True}]
    }
}
FINALIZED = {"metadata": {"finalizers": ["example.test/hold"]}}


@dataclass(frozen=True, kw_only=True)
class Row:
    given: Sequence[Callable] = ()
    """What happened before the task, in order."""
    task: Mapping[str, Any] = field(default_factory=dict)
    """The options that differ from the area's usual task."""
    writes: Sequence[str] = ()
    """All of them, in order."""
    outcome: str = "ready"
    """The status, and the reason where that says more."""
    warns: Sequence[str] = ()
    """A phrase from each warning."""
    then: Mapping[str, Any] = field(default_factory=dict)
    """Facts afterwards: a returned value, a field as in "Service a: spec ports", or one that the area defines."""


def table(rows):
    """Run a test for each row, with the row's key as its id."""
    return pytest.mark.parametrize("row", rows.values(), ids=[name.replace(" ", "-") for name in rows])


def ran(**task):
    return lambda scene: scene.run_earlier(task)


def exists(name, *parts):
    return lambda scene: scene.holder_of(name).put(name, *parts)


def edited(name, *parts):
    return lambda scene: scene.holder_of(name).edit(name, *parts)


def deleted(name):
    return lambda scene: scene.holder_of(name).remove(name)


def refuses(write):
    """From now on the cluster forbids this write, such as "create Service a"."""
    return lambda scene: scene.holder_of(write.partition(" ")[2]).forbidden.add(write)


def later(**span):
    return lambda scene: setattr(scene, "now", scene.now + timedelta(**span))


class Write(NamedTuple):
    verb: str
    name: str
    before: dict | None
    after: dict | None


def _selects(selector, obj):
    labels = obj["metadata"].get("labels", {})
    terms = (term.partition("=") for term in selector.split(",")) if selector else ()
    return all((labels.get(key.removesuffix("!")) == value) != key.endswith("!") for key, _, value in terms)


class MemoryCluster:
    """Stands in for ``Kube``. It stores what it is given, and neither validates nor fills in defaults."""

    def __init__(self, home, log):
        self.home, self.log = home, log
        self.objects, self.forbidden, self.missing_kinds = {}, set(), {"SecurityContextConstraints"}
        self.transport = SimpleNamespace(read_only=False, close=lambda: None)
        self._serial = count(1)

    def put(self, name, *parts):
        kind, _, place = name.partition(" ")
        namespace, _, own_name = place.rpartition("/")
        metadata = {"name": own_name, "uid": f"uid-{next(self._serial)}", "generation": 1}
        if not kind.startswith("Cluster"):
            metadata["namespace"] = namespace or self.home
        self.objects[name] = {"kind": kind, "metadata": metadata}
        return self.edit(name, *parts)

    def edit(self, name, *parts):
        obj = before = self.objects[name]
        for part in deepcopy(parts):
            obj = merged(obj, part)
        generation = before["metadata"]["generation"] + ("spec" in before and before["spec"] != obj.get("spec"))
        versions = {"generation": generation, "resourceVersion": str(next(self._serial))}
        self.objects[name] = merged(obj, {"metadata": versions})
        return deepcopy(self.objects[name])

    def remove(self, name):
        if self.objects[name]["metadata"].get("finalizers"):
            return self.edit(name, {"metadata": {"deletionTimestamp": clock.stamp(START)}})
        del self.objects[name]
        return None

    def _name(self, ref):
        return f"{ref.kind.name} {ref.name}" if ref.namespace in ("", self.home) else str(ref)

    def _write(self, verb, ref, action, *parts):
        name = self._name(ref)
        if f"{verb} {name}" in self.forbidden:
            raise BerthError("Forbidden", f"This account may not {verb} {name}.")
        before = self.objects.get(name)
        assert (before is None) == (verb == "create"), f"cannot {verb} {name}"
        after = action(name, *parts)
        self.log.append(Write(verb, name, before, after))
        return after

    def create(self, ref, body):
        return self._write("create", ref, self.put, body)

    def patch(self, ref, seen, patch, subresource=""):
        return self._write("update", ref, self.edit, patch)

    def delete(self, ref, seen):
        return self._write("delete", ref, self.remove)

    def serves(self, kind):
        return kind.name not in self.missing_kinds

    def get(self, ref):
        return deepcopy(self.objects.get(self._name(ref)))

    def find(self, refs, likely=None):
        return {ref: obj for ref in refs if (obj := self.get(ref))}

    def list(self, kind, namespace=None, selector=None, metadata_only=False):
        found = [obj for obj in self.objects.values() if obj["kind"] == kind.name and _selects(selector, obj)]
        return [deepcopy(obj) for obj in found if namespace in (None, obj["metadata"].get("namespace"))]

    def list_in(self, kind, namespaces, **options):
        return [obj for namespace in namespaces for obj in self.list(kind, namespace, **options)]

    def list_kinds_in(self, selectors, namespaces):
        lists = {kind: self.list_in(kind, namespaces, selector=selector) for kind, selector in selectors.items()}
        return {kind.ref_of(obj): obj for kind, objects in lists.items() for obj in objects}

    def list_with_version(self, kind, namespace):
        return self.list(kind, namespace), None


class _Context(Context):
    """It opens no connection."""

    def __init__(self, scene):
        super().__init__(validate(COMMON_OPTIONS, {"installation": "default"}), Mode())
        self._scene = scene

    @property
    def kube(self):
        return self._scene.cluster

    def transport(self, endpoint):
        return self._scene.transport(endpoint)


class Scene:
    """One row's world. An area names its capability and usual task, and may add facts as properties."""

    capability: Any
    usual_task: Mapping[str, Any]
    home = "acme"

    def __init__(self):
        self.now, self.log = START, []
        self.cluster = MemoryCluster(self.home, self.log)

    def holder_of(self, name):
        return self.cluster

    def describe(self, write):
        return f"{write.verb} {write.name}"

    def run(self, task):
        self.log.clear()
        context = _Context(self)
        _, spec = self.capability.read(context, {**self.usual_task, **task})
        with patch.object(clock, "now", lambda: self.now):
            (self.outcome,) = self.capability.converge(context, [spec])
        assert not self.outcome.traceback, self.outcome.traceback

    def run_earlier(self, task):
        self.run(task)
        assert self.outcome.status != "failed", self.outcome.msg

    def fact(self, key):
        name, is_field, path = key.partition(": ")
        if is_field:
            return dig(self.holder_of(name).objects[name], *path.split())
        values = self.outcome.values
        return values[key] if key in values else getattr(self, key.replace(" ", "_"))

    def check(self, row):
        for event in row.given:
            event(self)
        self.run(row.task)
        status, reason, warnings = self.outcome.status, self.outcome.reason, self.outcome.warnings
        outcome = status if reason.lower() == status else f"{status}: {reason}"
        assert outcome == row.outcome, f"{outcome} ({self.outcome.msg}), expected {row.outcome}"
        assert [self.describe(write) for write in self.log] == list(row.writes)
        assert len(warnings) == len(row.warns), warnings
        for phrase in row.warns:
            assert any(phrase in warning for warning in warnings), warnings
        assert {key: self.fact(key) for key in row.then} == row.then
