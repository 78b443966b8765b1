"""The files for AWX. The field names and rules are those of AWX's serializers and of awxkit, as of October 2024."""

import re
import shutil
import sys

import pytest
import yaml
from dateutil.rrule import rrulestr
from jinja2 import StrictUndefined
from jinja2.sandbox import ImmutableSandboxedEnvironment

from tests.integration.awx.jobs import ASSETS, AWX, BIN, TEMPLATES, own_variables, questions
from tests.integration.awx.workflows import WORKFLOWS, nodes_of
from tests.integration.install import environments
from tests.lab.common import CHECKOUT, run

# The import drops any other field without a word.
FIELDS = {
    "credential_type": "kind inputs injectors",
    "execution_environment": "organization image credential pull",
    "project": "organization scm_type scm_url scm_branch credential scm_update_on_launch scm_update_cache_timeout",
    "inventory": "organization variables",
    "inventory_source": "inventory source source_project source_path overwrite overwrite_vars update_on_launch "
    "update_cache_timeout execution_environment",
    "job_template": "project inventory execution_environment playbook job_type job_slice_count timeout "
    "survey_enabled ask_credential_on_launch ask_job_type_on_launch ask_tags_on_launch "
    "ask_limit_on_launch extra_vars allow_simultaneous",
    "workflow_job_template": "organization survey_enabled ask_limit_on_launch ask_tags_on_launch",
    "schedule": "rrule enabled extra_data unified_job_template",
}
KEYS = {
    "credential_type": "kind",
    "execution_environment": "",
    "inventory_source": "inventory",
    "schedule": "unified_job_template",
}
SCHEDULES = [(t, schedule) for t in TEMPLATES.values() for schedule in t.get("related", {}).get("schedules", [])]
ENTRIES = [*(entry for entries in ASSETS.values() for entry in entries), *(schedule for _, schedule in SCHEDULES)]


def references(mapping):
    return [value for value in mapping.values() if isinstance(value, dict) and "type" in value]


def test_every_field_is_known_and_every_reference_leads_somewhere():
    known = [{"type": "organization", "name": "Default"}, *(entry["natural_key"] for entry in ENTRIES)]
    for plural, entries in ASSETS.items():
        assert {entry["natural_key"]["type"] for entry in entries} == {plural.removesuffix("s")}
    for entry in ENTRIES:
        key = entry["natural_key"]
        assert set(entry) <= {"natural_key", "related", "name", "description", *FIELDS[key["type"]].split()}
        assert set(key) == {"type", "name", *KEYS.get(key["type"], "organization").split()}
        assert all(entry.get(name, value) == value for name, value in key.items()) and known.count(key) == 1
        assert [other for other in references(entry) + references(key) if other not in known] == []
        assert set(entry.get("related", ())) <= {"survey_spec", "schedules", "workflow_nodes"}


@pytest.mark.parametrize("workflow", WORKFLOWS.values(), ids=list(WORKFLOWS))
def test_a_workflows_nodes_have_the_form_that_awx_exports(workflow):
    nodes = nodes_of(workflow).values()
    keys = [node["natural_key"] for node in nodes]
    assert workflow.get("survey_enabled", False) == bool(questions(workflow))
    for node in nodes:
        identity = {"workflow_job_template": workflow["natural_key"], "identifier": node["identifier"]}
        assert node["natural_key"] == {"type": "workflow_job_template_node", **identity}
        assert identity.items() <= node.items()
        assert set(node) <= {"natural_key", "related", "unified_job_template", *identity}
        links = dict(node.get("related", {}))
        if approval := links.pop("create_approval_template", None):
            assert set(approval) == {"name", "description", "timeout"} and "unified_job_template" not in node
        else:
            assert node["unified_job_template"] in [template["natural_key"] for template in TEMPLATES.values()]
        assert set(links) <= {"success_nodes", "failure_nodes", "always_nodes"}
        assert all(child in keys for children in links.values() for child in children)


@pytest.mark.parametrize("kind", ASSETS["credential_types"], ids=lambda kind: kind["name"])
def test_a_credential_type_injects_what_berth_reads_and_hides_its_token(kind):
    fields = {field["id"]: field for field in kind["inputs"]["fields"]}
    sandbox = ImmutableSandboxedEnvironment(undefined=StrictUndefined)
    source = "".join(path.read_text() for path in (CHECKOUT / "plugins/module_utils").rglob("*.py"))

    assert fields["token"]["secret"] and set(kind["inputs"]["required"]) <= set(fields)
    for field in fields.values():
        assert {"id", "label"} <= set(field) <= {"id", "label", "type", "help_text", "secret", "multiline", "format"}
    for name, template in kind["injectors"]["env"].items():
        assert sandbox.from_string(template).render(dict.fromkeys(fields, "x"), tower={"filename": "x"}) == "x"
        assert f'"{name}"' in source


@pytest.mark.parametrize("template", TEMPLATES.values(), ids=list(TEMPLATES))
def test_a_template_has_its_playbook_and_asks_for_variables_that_are_read(template):
    *_, play = yaml.safe_load((AWX / "project" / template["playbook"]).read_text())
    name = play["ansible.builtin.import_playbook"].removeprefix("berth.infra.")
    files = [CHECKOUT / f"playbooks/{name}.yml", *CHECKOUT.glob("roles/*/meta/argument_specs.yml")]
    words = set(re.findall(r"\w+", "".join(path.read_text() for path in files)))

    assert template.get("survey_enabled", False) == bool(questions(template))
    assert {*own_variables(template), *play.get("vars", ())} <= words
    for question in questions(template):
        assert question["variable"] in words and question["question_name"] and isinstance(question["required"], bool)
        assert question["type"] in ("text", "textarea", "integer", "multiplechoice", "multiselect")
        assert ("choices" in question) == question["type"].startswith("multi")
        assert question.get("default") == ("" if question["type"] == "multiselect" else None)


def test_only_onboarding_is_sliced_and_a_sliced_job_takes_no_limit_and_offers_no_check():
    [sliced] = [template for template in TEMPLATES.values() if template.get("job_slice_count", 1) > 1]
    assert sliced["playbook"] == "onboard.yml" and not sliced.get("ask_limit_on_launch")
    assert not sliced.get("ask_job_type_on_launch")
    assert not TEMPLATES["Berth audit"].get("ask_limit_on_launch")


def test_the_schedules_run_as_often_as_the_manual_says():
    minutes = {}
    for template, schedule in SCHEDULES:
        assert re.fullmatch(r"DTSTART:\d{8}T\d{6}Z RRULE:FREQ=[A-Z]+;INTERVAL=\d+", schedule["rrule"])
        assert schedule["natural_key"]["unified_job_template"] == template["natural_key"]
        assert schedule["unified_job_template"] == template["natural_key"]
        assert set(schedule.get("extra_data", ())) <= {question["variable"] for question in questions(template)}
        first, second = rrulestr(schedule["rrule"])[:2]
        minutes[template["name"]] = (second - first).total_seconds() / 60
    assert minutes == {"Berth onboard": 60, "Berth maintain": 60, "Berth reconcile": 5, "Berth audit": 24 * 60}


def test_the_projects_inventory_is_where_the_source_looks_and_lists_tenants(tmp_path):
    [source] = ASSETS["inventory_sources"]
    ansible = environments.Ansible(BIN / "python", tmp_path)
    graph = ansible.output("inventory", "--inventory", AWX / "project" / source["source_path"], "--graph", "tenants")
    assert re.findall(r"--(\w+)", graph) == ["acme", "globex"]


def test_the_image_definition_brings_the_collection_and_its_libraries(tmp_path):
    """No image is built. The steps that install the collection and gather its needs are run on the build context."""
    ansible = environments.Ansible(environments.libraries("oldest"), tmp_path)
    definition, context = shutil.copytree(AWX, tmp_path / "awx") / "execution-environment.yml", tmp_path / "image"
    ansible.output("galaxy", "collection", "build", "--force", "--output-path", definition.parent, CHECKOUT)

    run(
        BIN / "ansible-builder", "create", "-f", definition, "-c", tmp_path / "image", "--output-filename=Containerfile"
    )

    steps, build = (context / "Containerfile").read_text(), context / "_build"
    assert steps.index("COPY _build/berth /berth") < steps.index("ansible-galaxy collection install")
    [wanted] = yaml.safe_load((build / "requirements.yml").read_text())["collections"]
    ansible.output("galaxy", "collection", "install", "--offline", f"{build}{wanted['name']}")
    gathered, collections = tmp_path / "requirements.txt", tmp_path / ".ansible/collections"
    run(sys.executable, build / "scripts/introspect.py", "introspect", f"--write-pip={gathered}", collections)
    assert names(gathered) == names(CHECKOUT / "requirements.txt")


def names(requirements):
    return re.findall(r"^[\w-]+", requirements.read_text(), re.MULTILINE)
