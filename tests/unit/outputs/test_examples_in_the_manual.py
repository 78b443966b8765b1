"""The manual shows the examples that the tests run."""

import pytest
import yaml

from tests.support.manual import examples
from tests.support.one_line import EXAMPLES, VARIABLES


def test_the_readmes_tenant_and_plan_are_those_of_the_page_that_the_tests_follow():
    shown = [text for language, text in examples("README.md") if language in ("diff", "text")]
    followed = "".join(text for _, text in examples("docs/how-to/add-a-tenant.md"))
    assert [text in followed for text in shown] == [True, True]


def test_the_first_inventory_is_the_examples():
    [inventory] = [yaml.safe_load(text) for language, text in examples("docs/how-to/set-up.md") if language == "yaml"]
    assert inventory["tenants"]["vars"] == VARIABLES
    assert not any(inventory["tenants"]["hosts"].values())


@pytest.mark.parametrize(
    ("language", "file"), [("jinja", "cluster-api/cluster.yml.j2"), ("gotemplate", "applicationset.yml")]
)
def test_the_excerpts_are_in_their_files(language, file):
    excerpts = [text for its_language, text in examples("docs/reference/outputs.md") if its_language == language]
    assert excerpts and all(excerpt in (EXAMPLES / file).read_text() for excerpt in excerpts)
