"""Run the shipped workflows by the rules of AWX 24.6.1's `dag_workflow.py` and `WorkflowJobNode.get_job_kwargs`."""

from tests.integration.awx.jobs import ASSETS, Finished, questions

WORKFLOWS = {workflow["name"]: workflow for workflow in ASSETS["workflow_job_templates"]}
APPROVED = Finished("successful", [])
DENIED = Finished("failed", [])
"""A timeout ends an approval in the same way."""


def nodes_of(workflow):
    return {node["identifier"]: node for node in workflow["related"]["workflow_nodes"]}


def children(node, status):
    """A failed, broken or cancelled job takes the failure links."""
    related = node.get("related", {})
    links = [*related.get("success_nodes" if status == "successful" else "failure_nodes", ())]
    return [key["identifier"] for key in (*links, *related.get("always_nodes", ()))]


def run_workflow(name, run_job, approve, **answers):
    """How each node that ran has ended, by its identifier.

    `run_job` gets a template's name and its extra variables. `approve` gets the nodes that have ended so far.
    """
    workflow = WORKFLOWS[name]
    nodes = nodes_of(workflow)
    answers = {question["variable"]: "" for question in questions(workflow)} | answers
    linked = {
        child for node in nodes.values() for status in ("successful", "failed") for child in children(node, status)
    }
    due, ended = [(identifier, {}) for identifier in nodes if identifier not in linked], {}
    for identifier, inherited in due:
        node = nodes[identifier]
        if "create_approval_template" in node.get("related", {}):
            ended[identifier] = approve(ended)
        else:
            ended[identifier] = run_job(node["unified_job_template"]["name"], inherited | answers)
        passed_on = inherited | ended[identifier].artifacts
        due += [(child, passed_on) for child in children(node, ended[identifier].status)]
    return ended
