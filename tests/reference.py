"""What `make docs` runs: write docs/reference/modules/ from what ansible-doc says, and the lists of `listings.py`."""

import json
import re
import subprocess
import sys
from pathlib import Path

from tests import listings
from tests.lab.common import CHECKOUT

FOLDER = CHECKOUT / "docs/reference/modules"
NOTICE = "<!-- Generated from plugins/ by `make docs`. -->"
ON_FAILURE = (
    "Each item's `reason` is explained in [Reasons](../reasons.md). A failed task also returns `help`, "
    "a sentence that says where to find that page in the installed collection."
)
OTHER_TYPES = ("inventory", "lookup")
SHARED = {"common": "Every module", "kubernetes": "Kubernetes connection"}


def _text(description):
    text = " ".join([description] if isinstance(description, str) else description)
    text = re.sub(r"\b[CEMOV]\(([^()]*)\)|\bRV\(([^()]*)\)", lambda match: f"`{match[1] or match[2]}`", text)
    text = re.sub(r"`docs/([\w/-]+\.md)`", r"[docs/\1](../../\1)", text)
    return text.replace("|", r"\|")


def _details(option):
    for key, label in (("choices", "One of"), ("aliases", "Also called")):
        if option.get(key):
            yield f"{label} {', '.join(f'`{value}`' for value in option[key])}."
    if option.get("default") is not None:
        yield f"Default `{json.dumps(option['default']).strip(chr(34))}`."
    if option.get("required"):
        yield "Required."


def _rows(entries, path=""):
    for name, entry in entries.items():
        meaning = " ".join([_text(entry["description"]), *_details(entry)])
        yield f"| `{path}{name}` | {entry.get('type', '')} | {meaning} |"
        yield from _rows(entry.get("suboptions") or entry.get("contains") or {}, f"{path}{name}.")


def _table(heading, entries):
    return "\n".join([f"| {heading} | Type | Meaning |", "|---|---|---|", *_rows(entries)])


def _shared_options():
    import yaml

    from ansible_collections.berth.infra.plugins.doc_fragments.common import ModuleDocFragment

    fragments = {"common": ModuleDocFragment.DOCUMENTATION, "kubernetes": ModuleDocFragment.KUBERNETES}
    return {SHARED[name]: yaml.safe_load(text)["options"] for name, text in fragments.items()}


def _page(name, found, shared):
    doc, options = found["doc"], dict(found["doc"]["options"])
    links = []
    for title, group in shared.items():
        if all(options.get(key, {}).get("description") == option["description"] for key, option in group.items()):
            options = {key: option for key, option in options.items() if key not in group}
            links.append(f"[{title}](README.md#{title.lower().replace(' ', '-')})")
    parts = [NOTICE, f"# berth.infra.{name}", *(_text(line) for line in doc["description"]), "## Options"]
    parts += [_table("Option", options), *([f"It also takes the shared options: {', '.join(links)}."] if links else [])]
    parts += [
        "## Examples",
        f"```yaml\n{found['examples'].strip()}\n```",
    ]
    return parts + (["## Result", _table("Key", found["return"])] if found["return"] else [])


def _documented(plugin_type, folder):
    """What ansible-doc says of each public plugin of this type, by name."""
    names = sorted(path.stem for path in (CHECKOUT / "plugins" / folder).glob("*.py"))
    names = [f"berth.infra.{name}" for name in names if not name.startswith("tenant_")]  # Parts of roles.
    if not names:
        return {}
    command = [Path(sys.executable).with_name("ansible-doc"), "--json", "--type", plugin_type, *names]
    found = json.loads(subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True).stdout)
    return {name.rpartition(".")[2]: found[name] for name in names}


def _listing(heading, found):
    rows = [f"| [{name}]({name}.md) | {_text(entry['doc']['short_description'])} |" for name, entry in found.items()]
    return "\n".join([f"| {heading} | What it does |", "|---|---|", *rows])


def pages():
    found = _documented("module", "modules")
    index = [NOTICE, "# Modules and plugins", ON_FAILURE, _listing("Module", found)]
    for plugin_type in OTHER_TYPES:
        if plugins := _documented(plugin_type, plugin_type):
            index.append(_listing(f"{plugin_type.capitalize()} plugin", plugins))
            found |= plugins
    shared = _shared_options()
    for title, options in shared.items():
        index += [f"## {title}", _table("Option", options)]
    parts = {"README": index} | {name: _page(name, entry, shared) for name, entry in found.items()}
    return {FOLDER / f"{name}.md": "\n\n".join(page) + "\n" for name, page in parts.items()}


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for texts in (listings.files, pages):  # In this order, as a module's documentation holds one of the lists.
        for path, text in texts().items():
            path.write_text(text)
