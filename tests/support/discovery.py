"""`discover` without a playbook around it, and its file read back as Ansible reads it."""

import json

import yaml
from ansible.parsing.yaml.loader import AnsibleLoader

from ansible_collections.berth.infra.plugins.module_utils._core.engine.reader import Reader
from ansible_collections.berth.infra.plugins.module_utils._core.task.context import Context, Mode
from ansible_collections.berth.infra.plugins.module_utils._core.task.options import validate
from ansible_collections.berth.infra.plugins.module_utils._discover import api
from ansible_collections.berth.infra.plugins.module_utils._tenants.sections import CONNECTION_OPTIONS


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


class Objects(Reader):
    """A reader of these objects, each given with its kind, in place of a cluster."""

    def __init__(self, *objects):
        self.objects, self.namespaces, self.gaps, self._partly_read = objects, frozenset(), [], {}

    def serves(self, kind):
        return any(its == kind for its, _ in self.objects)

    def all(self, kind, **_):
        return [obj for its, obj in self.objects if its == kind]


def offline():
    """A context that is never used to connect."""
    return Context(validate(CONNECTION_OPTIONS, {"installation": "default"}), Mode(check=True))
