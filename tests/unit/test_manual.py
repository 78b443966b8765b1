import re

import pytest
import yaml

from ansible_collections.berth.infra.plugins.module_utils._tenants.tenant import VARIABLES
from tests import listings, reference
from tests.lab.common import CHECKOUT
from tests.support.manual import PAGES


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", (CHECKOUT / page).read_text()):
        file, _, anchor = target.partition("#")
        path = (CHECKOUT / page).parent / file if file else CHECKOUT / page
        assert path.exists() and (not anchor or anchor in anchors(path)), target


def test_the_module_reference_is_current():
    stored = {path: path.read_text() for path in reference.FOLDER.iterdir()}
    assert stored == reference.pages(), "Run `make docs`."


def test_the_generated_lists_are_current():
    current = listings.files()
    assert {path: path.read_text() for path in current} == current, "Run `make docs`."


def test_every_reason_is_in_the_manual():
    source = "".join(path.read_text() for path in (CHECKOUT / "plugins").rglob("reasons.py"))
    raised = re.findall(r' = "(\w+)"', source)
    manual = "".join((CHECKOUT / page).read_text() for page in PAGES)
    assert len(raised) > 50
    assert {reason for reason in raised if f"`{reason}`" not in manual} == set()


def test_every_tenant_variable_is_documented():
    specs = yaml.safe_load((CHECKOUT / "roles/tenant/meta/argument_specs.yml").read_text())
    assert {*specs["argument_specs"]["main"]["options"], "tenant_plan", "tenant_result"} == {
        *VARIABLES,
        "offboard_force",
    }
    assert [name for name in VARIABLES if f"`{name}`" not in (CHECKOUT / "docs/tenants.md").read_text()] == []
