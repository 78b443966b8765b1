import datetime

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.errors import InvalidInput
from ansible_collections.berth.infra.plugins.module_utils._core.task.options import as_prefix_length, validate

OPTIONS = {
    "replicas": {"type": "int", "default": 1},
    "enabled": {"type": "bool", "aliases": ["on"]},
    "name": {"type": "str"},
    "mode": {"type": "str", "choices": ["None", "Require"]},
    "tags": {"type": "list", "elements": "str"},
    "service": {"type": "dict", "options": {"port": {"type": "int", "required": True}}},
}


@pytest.mark.parametrize(
    ("given", "name", "value"),
    [
        ({"replicas": " 3 "}, "replicas", 3),
        ({"replicas": 3.0}, "replicas", 3),
        ({"replicas": ""}, "replicas", 1),
        ({"enabled": "False"}, "enabled", False),
        ({"on": "yes"}, "enabled", True),
        ({"name": 42}, "name", "42"),
        ({"mode": "require"}, "mode", "Require"),
        ({"tags": "a, b\r\nc"}, "tags", ["a", "b", "c"]),
        ({"tags": "['a', 'b']"}, "tags", ["a", "b"]),
        ({"service": "{port: '443'}"}, "service", {"port": 443}),
    ],
)
def test_values_are_read_as_surveys_and_ini_files_deliver_them(given, name, value):
    assert validate(OPTIONS, given)[name] == value


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"replica": 3}, "replica is not an option. Did you mean replicas?"),
        ({"replicas": "three"}, "replicas must be a whole number, not 'three'."),
        ({"replicas": True}, "replicas must be a whole number, not True."),
        ({"replicas": 1.5}, "replicas must be a whole number, not 1.5."),
        ({"enabled": "maybe"}, "enabled must be true or false, not 'maybe'."),
        ({"enabled": True, "on": False}, "enabled is given under two names, with different values. Keep one."),
        ({"name": 1.10}, "name must be text, not a float. Put it in quotes."),
        ({"mode": "Requir"}, "mode cannot be 'Requir'. Did you mean Require?"),
        ({"service": {datetime.date(2026, 1, 1): 1}}, "service has a key that is a date, not text. Put it in quotes."),
        ({"service": "{port: 1, 2026-01-01: 1}"}, "service has a key that is a date, not text. Put it in quotes."),
        ({"tags": "[&a [*a]]"}, "tags contains itself through a YAML alias. Write the value out."),
        ({"service": {}}, "service.port is required."),
        ({"service": "{token: s3cret"}, "service is not valid YAML (line 2)."),
    ],
)
def test_an_error_names_the_field_and_the_fix(given, message):
    with pytest.raises(InvalidInput) as error:
        validate(OPTIONS, given)
    assert error.value.msg == message


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{port: 1, token:s3cret}", "service.token runs into its value"),
        ("{port: 1, token=s3cret}", "service.token runs into its value"),
        ("{port: 1, token s3cret}", "service.token runs into its value"),
        ("{port: 1, tokn:s3cret}", "It is not shown"),
        ("{port: 1, token: a,cret}", "It is not shown"),
        ("{port: 1, s3cret0123: a}", "It is not shown"),
        ("{port: 1 token:s3cret}", "must be a whole number"),
        ("{port: 1, tokn: s3cret}", "service.tokn is not an option. Did you mean token?"),
    ],
)
def test_a_secret_that_yaml_takes_for_something_else_is_not_quoted(text, message):
    options = {"service": {"type": "dict", "options": {"port": {"type": "int"}, "token": {"type": "str"}}}}
    with pytest.raises(InvalidInput) as error:
        validate(options, {"service": text})
    assert message in error.value.msg and "cret" not in error.value.msg.replace("a secret", "")


@pytest.mark.parametrize("value", [28, "28", "/28", " /28 "])
def test_a_prefix_length_may_have_its_slash(value):
    assert as_prefix_length(value, "prefix_length") == 28
