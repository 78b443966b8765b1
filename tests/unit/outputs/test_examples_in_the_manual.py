"""The manual shows the examples that the tests run."""

import pytest
import yaml

from tests.support.manual import examples
from tests.support.one_line import EXAMPLES, VARIABLES


@pytest.mark.parametrize("page", ["README.md", "docs/getting-started.md"])
def test_the_first_inventory_is_the_examples(page):
    inventory = next(yaml.safe_load(text) for language, text in examples(page) if language == "yaml")
    assert inventory["tenants"]["vars"] == VARIABLES
    assert not any(inventory["tenants"]["hosts"].values())


@pytest.mark.parametrize(
    ("language", "file"), [("jinja", "cluster-api/cluster.yml.j2"), ("gotemplate", "applicationset.yml")]
)
def test_the_excerpts_are_in_their_files(language, file):
    excerpts = [text for its_language, text in examples("docs/outputs.md") if its_language == language]
    assert excerpts and all(excerpt in (EXAMPLES / file).read_text() for excerpt in excerpts)
