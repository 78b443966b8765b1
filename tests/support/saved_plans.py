"""Make and apply saved plans in this process, as the tenant role does."""

import json

from ansible_collections.berth.infra.plugins.module_utils._core import clock
from ansible_collections.berth.infra.plugins.module_utils._core.task.context import Mode
from ansible_collections.berth.infra.plugins.module_utils._tenants import fleet, summary
from ansible_collections.berth.infra.plugins.module_utils._tenants.saved import applying, reading, saving
from ansible_collections.berth.infra.plugins.module_utils._tenants.saved.model import SavedPlan
from ansible_collections.berth.infra.plugins.module_utils._tenants.sections import STAGES


def _gather(hosts, connection, variables, mode):
    return fleet.gather(
        [(name, {"tenant_connection": connection} | own | variables) for name, own in hosts.items()], mode
    )


def make_plan(hosts, connection, *, stages=STAGES, **variables):
    """The plan's JSON, parsed. `variables` are extra vars."""
    now = clock.now().replace(microsecond=0)
    runs = _gather(hosts, connection, variables, Mode(check=True, exact=True, as_of=now))
    holds = fleet.serve(runs, stages)
    return json.loads(saving.as_json(SavedPlan(now).with_batch(runs, holds, stages)))


def apply_plan(plan, hosts, connection, *, check=False, stages=STAGES, **variables):
    """Each host's `tenant_result`."""
    runs = _gather(hosts, connection, variables, Mode(check=check, diff=True, exact=True))
    applying.serve(reading.load(plan), runs, stages)
    return {name: summary.result_of(run) for name, run in zip(hosts, runs, strict=True)}


def planned(plan, tenant):
    [found] = [each for each in plan["tenants"] if each["name"] == tenant]
    return found


def told(result, paths):
    """The values that a result has under the paths and keys of a tenant's planned `values`."""
    items = {path: _item(result, path) for path in paths}
    return {path: {key: items[path].get(key) for key in keys} for path, keys in paths.items()}


def _item(result, path):
    section, _, name = path.partition(".")
    return result.get(section, {}).get(name, {}) if name else result.get(section, {})


def troubles(results):
    return {name: (result["reason"], result["msg"]) for name, result in results.items() if result["failed"]}


def is_gone(fleet, tenant):
    """A namespace that Berth made takes the cluster some seconds to delete."""
    namespace = fleet.management.get(f"/api/v1/namespaces/{tenant}")
    is_going = namespace is None or "deletionTimestamp" in namespace["metadata"]
    left = fleet.objects(tenant).keys() - {f"/api/v1/namespaces/{tenant}"}
    return is_going and not left and not fleet.records(tenant)
