"""The short plan of a run in this process, and of one item in the planners' tables."""

import json
from functools import partial
from unittest.mock import patch

from ansible_collections.berth.infra.plugins.module_utils._core.task.context import Mode
from ansible_collections.berth.infra.plugins.module_utils._tenants import fleet as role
from ansible_collections.berth.infra.plugins.module_utils._tenants import summary
from ansible_collections.berth.infra.plugins.module_utils._tenants.plan import text, wording
from ansible_collections.berth.infra.plugins.module_utils._tenants.plan.model import Entry
from ansible_collections.berth.infra.plugins.module_utils._tenants.sections import SECTIONS, STAGES
from tests.support import plan_tables


def plan_of_run(hosts, connection, *, check):
    """The plan, after the way through JSON that it takes in a play."""
    given = [(name, {"tenant_connection": connection} | own) for name, own in hosts.items()]
    runs = role.gather(given, Mode(check=check, exact=True))
    freed = [hold["item"] for hold in role.serve(runs, STAGES) if hold["changed"]]
    return summary.plan_of(json.loads(json.dumps([summary.result_of(run) for run in runs])), freed)


def previewed_and_run(hosts, connection):
    """Each tenant's lines, once the real run has been seen to do what the preview said."""
    preview, real = (plan_of_run(hosts, connection, check=check) for check in (True, False))
    assert [trouble for tenant in real.tenants for trouble in tenant.troubles if trouble.status == "failed"] == []
    assert [tenant.entries for tenant in preview.tenants] == [tenant.entries for tenant in real.tenants]
    return {tenant.name: [text.line(entry) for entry in tenant.entries] for tenant in real.tenants}


def told(scene, key, given, task, *, check=False):
    """What the plan says of a task in a table's scene, after these events. None if it writes marks at most."""
    for event in given:
        event(scene)
    with patch.object(plan_tables, "Mode", partial(Mode, check=check)):
        scene.run(task)
    return line(key, scene.outcome, **{**scene.usual_task, **task}) if scene.outcome.changes else None


def line(key, outcome, **options):
    """What a section says of an outcome, without the path. None if it writes only marks."""
    [section] = [section for section in SECTIONS if section.key == key]
    said = section.explain(outcome, options)
    entry = Entry(said.action, "", said.label, changes=said.changes, consequences=said.consequences)
    return None if said.is_marks_only else f"{said.action} {wording.describe(entry)}"
