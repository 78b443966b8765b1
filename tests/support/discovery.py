"""`discover` without a playbook around it, and its file read back as Ansible reads it."""

import json

import yaml
from ansible.parsing.yaml.loader import AnsibleLoader

from ansible_collections.berth.infra.plugins.module_utils._core.task.context import Mode
from ansible_collections.berth.infra.plugins.module_utils._discover import api


def discover(connection, *namespaces):
    """The file's text."""
    return api.discover(connection, Mode(), namespaces).text


def hosts_in(text):
    """Each tenant's variables."""
    return json.loads(json.dumps(yaml.load(text, Loader=AnsibleLoader)["tenants"]["hosts"]))


def comments_in(text):
    """All comments as one line."""
    lines = (line.strip() for line in text.splitlines())
    return " ".join(line.removeprefix("#").strip() for line in lines if line.startswith("#"))
