import re
from functools import cache
from pathlib import Path

import pytest
import yaml

from ansible_collections.berth.infra.plugins.module_utils._core import reasons
from ansible_collections.berth.infra.plugins.module_utils._tenants.tenant import VARIABLES
from ansible_collections.berth.infra.plugins.modules import control_plane_ingress
from tests import listings, reference
from tests.lab.common import CHECKOUT
from tests.support.manual import PAGES


@cache
def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', (CHECKOUT / page).read_text()):
        file, _, anchor = target.partition("#")
        path = (CHECKOUT / page).parent / file if file else CHECKOUT / page
        assert path.exists() and (not anchor or anchor in anchors(path)), target


def test_the_pages_that_messages_and_the_changelog_name_exist():
    files = [*(CHECKOUT / "plugins").rglob("*.py"), *(CHECKOUT / "changelogs/fragments").glob("*.yml")]
    named = {found for file in files for found in re.findall(r"(docs/[\w/-]+\.md)(?:#([\w-]+))?", file.read_text())}
    assert len(named) > 5
    for page, anchor in named:
        assert (CHECKOUT / page).exists() and (not anchor or anchor in anchors(CHECKOUT / page)), (page, anchor)


def test_the_index_leads_to_every_page():
    linked = set(re.findall(r"\]\(([^)#]+)", (CHECKOUT / "docs/README.md").read_text()))
    pages = {page.removeprefix("docs/") for page in PAGES if page.startswith("docs/") and "/modules/" not in page}
    assert pages - linked == {"README.md"}


def test_the_module_reference_is_current():
    stored = {path: path.read_text() for path in reference.FOLDER.iterdir()}
    assert stored == reference.pages(), "Run `make docs`."


def test_the_generated_lists_are_current():
    current = listings.files()
    assert {path: path.read_text() for path in current} == current, "Run `make docs`."


def reasons_in_the_code():
    source = "".join(path.read_text() for path in (CHECKOUT / "plugins").rglob("reasons.py"))
    return set(re.findall(r'^    [A-Z_]+ = "(\w+)"', source, re.MULTILINE))


def test_the_page_of_reasons_has_those_of_the_code_and_no_other():
    listed = re.findall(r"^### (.*)", (CHECKOUT / reasons.PAGE).read_text(), re.MULTILINE)
    assert len(listed) > 100
    assert sorted(listed) == sorted(reasons_in_the_code())


def test_every_reason_has_its_cause_and_its_next_step():
    _, *entries = re.split(r"^### ", (CHECKOUT / reasons.PAGE).read_text(), flags=re.MULTILINE)
    assert [entry for entry in entries if not re.match(r"\w+\n\n\S.+\s\*\*Next:\*\*\s+\S", entry, re.DOTALL)] == []


def test_the_pointer_leads_to_each_reason_in_the_installed_collection():
    collections = Path(reasons.__file__).parents[5]
    for reason in reasons_in_the_code():
        file, anchor = re.search(r"(\S+\.md)#(\w+)", reasons.pointer([reason])).groups()
        assert anchor in anchors(collections / file), reason


@pytest.mark.parametrize("args", [{"state": "gone"}, {"name": "No Name", "namespace": "acme"}], ids=["task", "item"])
def test_a_failed_task_points_to_the_manual_beside_its_message(args):
    result = control_plane_ingress.MODULE.execute(args)
    assert (result["reason"], result["help"]) == ("InvalidInput", reasons.pointer(["InvalidInput"]))
    assert reasons.PAGE not in result["msg"]


def test_a_failed_list_ends_its_message_with_one_pointer():
    result = control_plane_ingress.MODULE.execute({"namespace": "acme", "ingresses": [{"name": "A"}, {"name": "B"}]})
    assert result["msg"].splitlines()[-1] == result["help"]
    assert result["help"].count("#invalidinput") == 1
    assert [reasons.PAGE in item["msg"] for item in result["ingresses"]] == [False, False]


def test_every_tenant_variable_is_documented():
    specs = yaml.safe_load((CHECKOUT / "roles/tenant/meta/argument_specs.yml").read_text())
    assert {*specs["argument_specs"]["main"]["options"], "tenant_plan", "tenant_result"} == {
        *VARIABLES,
        "offboard_force",
    }
    assert [name for name in VARIABLES if f"`{name}`" not in (CHECKOUT / "docs/reference/tenants.md").read_text()] == []
