"""What ansible-doc says of each module is what the module takes."""

from importlib import import_module
from pathlib import Path

import pytest
import yaml
from ansible.utils.vars import merge_hash

PLUGINS = "ansible_collections.berth.infra.plugins"
ROOT = Path(__file__).parents[2]
NAMES = sorted(path.stem for path in (ROOT / "plugins/modules").glob("*.py"))


def documented_options(module):
    documentation = yaml.safe_load(module.DOCUMENTATION)
    options = {}
    for fragment in documentation.get("extends_documentation_fragment", ()):
        file, _, part = fragment.removeprefix("berth.infra.").partition(".")
        holder = import_module(f"{PLUGINS}.doc_fragments.{file}").ModuleDocFragment
        options = merge_hash(options, yaml.safe_load(getattr(holder, part.upper() or "DOCUMENTATION"))["options"])
    return merge_hash(options, documentation["options"])


def essentials(options, nested):
    return {
        name: {
            key: option.get(key) or None for key in ("type", "elements", "default", "choices", "aliases", "required")
        }
        | {"nested": essentials(option.get(nested, {}), nested)}
        for name, option in options.items()
    }


@pytest.mark.parametrize("name", NAMES)
def test_the_documented_options_are_the_real_ones(name):
    module = import_module(f"{PLUGINS}.modules.{name}")
    real = module.MODULE.options if hasattr(module, "MODULE") else module.OPTIONS
    assert essentials(documented_options(module), "suboptions") == essentials(real, "options")
    assert yaml.safe_load(module.EXAMPLES) and yaml.safe_load(module.RETURN)


@pytest.mark.parametrize("name", NAMES)
def test_a_module_has_its_action_and_its_group(name):
    module = getattr(import_module(f"{PLUGINS}.modules.{name}"), "MODULE", None)
    assert getattr(import_module(f"{PLUGINS}.action.{name}").ActionModule, "module", None) is module
    groups = yaml.safe_load((ROOT / "meta/runtime.yml").read_text())["action_groups"]
    options = module.options if module else {}
    expected = ["k8s"] if "kubeconfig" in options else ["netbox"] if "netbox_url" in options else []
    assert [group for group, members in groups.items() if name in members] == expected
