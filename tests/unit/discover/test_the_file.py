"""The file: where it may be written, and that what servers said stays text in it."""

import random

import pytest
import yaml

from ansible_collections.berth.infra.plugins.module_utils._core.errors import InvalidInput
from ansible_collections.berth.infra.plugins.module_utils._core.task.redaction import Secrets
from ansible_collections.berth.infra.plugins.module_utils._discover import credentials, document
from ansible_collections.berth.infra.plugins.module_utils._discover.settings import Settings
from ansible_collections.berth.infra.plugins.module_utils._discover.variables import Host
from ansible_collections.berth.infra.plugins.module_utils._tenants.references.syntax import Reader
from tests.support.discovery import hosts_in

PIECES = (
    *("{{", "}}", "{%", "{#", "${", "$", "pools.a}", "\n", "\r", "\x85", "\u2028", "\ufeff", "\t", "\x1b", " ", "#"),
    *(
        ": ",
        "- ",
        "'",
        '"',
        "\\",
        "no",
        "y",
        "null",
        "~",
        "1",
        "e3",
        "0o7",
        ":",
        ".",
        "2020-01-01",
        "=",
        "<<",
        "*",
        "é",
    ),
)


def rendered(variables, comments=(), name="acme"):
    return document.render([Host(name, variables, comments)], {}, comments, comments)


def test_any_text_comes_back_as_it_was():
    chance = random.Random(14)
    for _ in range(1500):
        text = "".join(chance.choices(PIECES, k=chance.randint(1, 5)))
        [(name, variables)] = hosts_in(rendered({"tenant_outputs": {text: text}}, [text, text * 40], "1.10")).items()
        [(key, value)] = variables["tenant_outputs"].items()
        assert (name, key, Reader().text(value, "")) == ("1.10", text, text)


@pytest.mark.parametrize("text", ["{{ 1 }}", "a {% b", "{# c", "#jinja2:x", "${{ d }}"])
def test_what_looks_like_jinja_is_tagged(text):
    events = yaml.parse(rendered({"tenant_outputs": {"a": text}}))
    assert [event.tag for event in events if getattr(event, "tag", None)] == ["!unsafe"]


@pytest.mark.parametrize("text", ["1e3", "0o17", "y", "08"])
def test_what_only_a_newer_yaml_misreads_is_quoted_too(text):
    assert f'a: "{text}"' in rendered({"tenant_outputs": {"a": text}})


def test_no_tenant_is_still_an_inventory():
    assert yaml.safe_load(document.render([], {}, [], [])) == {"tenants": {"hosts": {}}}


@pytest.mark.parametrize(
    ("key", "text"),
    [
        ("example.com/db-password", "hunter2"),
        ("api_key", "abc"),
        ("repo", "https://me:hunter2@git.example.test"),
        ("snippet", "proxy_set_header Authorization 'Bearer abcdefghijklmnopqrstuvwxyz';"),
        ("pem", "-----BEGIN EC PRIVATE KEY-----"),
        ("jwt", "eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJhIn0.c2ln"),
        ("copy", "the-token-of-this-very-run"),
    ],
)
def test_a_credential_in_an_annotation_is_withheld(key, text):
    secrets, harmless = Secrets(), {"nginx.ingress.kubernetes.io/auth-secret": "users"}
    secrets.add("the-token-of-this-very-run")
    kept, paths = credentials.withheld({"annotations": {key: text, **harmless}}, secrets)
    assert (kept, paths) == ({"annotations": harmless}, [f"annotations.{key}"])


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"out": ""}, "discover_out is required"),
        ({"out": "found.ini"}, "End its name with .yml"),
        ({"out": "found.berth.yml"}, "not with .berth.yml"),
        ({"out": "missing/found.yml"}, "no folder"),
        ({"out": "kept.yml"}, "discover_overwrite=true"),
        ({"out": "kept.yml", "overwrite": "false"}, "discover_overwrite=true"),
        ({"out": "folder.yml", "overwrite": True}, "not a file"),
        ({"out": "found.yml", "overwrite": "perhaps"}, "discover_overwrite"),
        ({"out": "found.yml", "namespaces": "a,B"}, "discover_namespaces 'B' is not valid"),
    ],
)
def test_bad_settings_are_refused(options, said, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "kept.yml").touch()
    (tmp_path / "folder.yml").mkdir()
    with pytest.raises(InvalidInput, match=said):
        Settings.parse(options)


def test_a_file_that_appears_meanwhile_is_kept(tmp_path):
    out = tmp_path / "found.yml"
    settings = Settings.parse({"out": str(out)})
    out.write_text("mine")
    with pytest.raises(InvalidInput, match="exists"):
        settings.write("new", check=False)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_overwriting_keeps_the_mode_and_reports_only_a_change(tmp_path):
    out = tmp_path / "found.yml"
    out.write_text("old")
    out.chmod(0o600)
    settings = Settings.parse({"out": str(out), "overwrite": "true"})
    assert settings.write("new", check=True) and out.read_text() == "old"
    assert [settings.write("new", check=False) for _ in range(2)] == [True, False]
    assert (out.read_text(), out.stat().st_mode & 0o777) == ("new", 0o600)
