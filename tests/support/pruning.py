"""Serve a fleet in this process, and read what it says of unlisted and pruned items."""

from ansible_collections.berth.infra.plugins.module_utils._core.task.context import Mode
from ansible_collections.berth.infra.plugins.module_utils._tenants import fleet as role
from ansible_collections.berth.infra.plugins.module_utils._tenants.plan.build import plan_of
from ansible_collections.berth.infra.plugins.module_utils._tenants.sections import STAGES

MARK = "berth.infra/served-by"
CACHE = {"instances": {"sessions": {}}}


def serve(fleet, *names, check=False, skip=(), via=None, **variables):
    """Each of these tenants' `tenant_result`, with the entries of its plan under `entries`."""
    connection = fleet.connection(**via or {})
    given = [(name, {"tenant_connection": connection} | fleet.hosts[name] | variables) for name in names]
    runs = role.gather(given, Mode(check=check, diff=True, exact=True))
    role.serve(runs, [stage for stage in STAGES if stage not in skip])
    results = {name: run.result() | {"entries": plan_of(run).entries} for name, run in zip(names, runs, strict=True)}
    assert "bug in Berth" not in str(results), results
    return results


def task(fleet, module, tenant, **args):
    """A module's task, as one of the tenant's."""
    connection = {name: value for name, value in fleet.connection().items() if name in module.MODULE.options}
    result = module.MODULE.execute(connection | {"namespace": tenant, "part_of": tenant} | args, Mode(diff=True))
    assert not result.get("failed"), result
    return result


def unlisted(result, key="value"):
    return {f"{item['section']}.{item['name']}": item[key] for item in result.get("unlisted", ())}


def removed(result):
    """Each pruned item's reason, in the order of their removal."""
    return {f"{item['section']}.{item['name']}": item["reason"] for item in result.get("removed", ())}


def lines(result):
    return [f"{entry.action} {entry.path}" for entry in result["entries"]]


def drop_all(fleet, name):
    """Leave the tenant its sections, with nothing in them."""
    fleet.hosts[name] = {variable: {} for variable in fleet.hosts[name]}
