"""The slugs of the NetBox tenants that create_tenant makes."""

import re

import pytest

from ansible_collections.berth.infra.plugins.module_utils._netbox.model import slugs


@pytest.mark.parametrize(
    ("name", "slug"),
    [("acme", "acme"), ("Acme Corp.", "acme-corp"), ("Zürich, Inc.", "zurich-inc"), ("a.b_c", "a-b_c")],
)
def test_a_slug_is_what_a_person_would_choose(name, slug):
    assert slugs.choose([name], {}) == {name: (slug, None)}


def test_all_names_get_valid_and_distinct_slugs():
    names = ["東京", "大阪", "!", "a b", "a.b", "A B", "x" * 100, "X" * 100, "㎒" * 100]
    chosen = [slug for slug, _ in slugs.choose(names, {}).values()]
    assert len(set(chosen)) == len(names)
    assert all(re.fullmatch("[-a-z0-9_]{1,100}", slug) for slug in chosen)


def test_a_clash_names_the_tenant_that_has_the_slug():
    slug, rival = slugs.choose(["acme"], {"acme": "ACME"})["acme"]
    assert re.fullmatch("acme-[0-9a-f]{8}", slug) and rival == "ACME"


def test_a_tenant_that_another_run_has_just_made_is_no_clash():
    assert slugs.choose(["acme"], {"acme": "acme"}) == {"acme": ("acme", None)}


@pytest.mark.parametrize("names", [["a-b", "A b"], ["A b", "a-b"]])
def test_a_name_that_is_a_slug_gets_it(names):
    assert slugs.choose(names, {})["a-b"] == ("a-b", None)
