"""A client for one organization of a live AWX."""

import re

import requests

from tests.lab.client import ApiError
from tests.support import eventually

ENDED = ("successful", "failed", "error", "canceled")
COLOUR = re.compile(r"\x1b\[[0-9;]*m")


class Awx:
    def __init__(self, url, token, organization):
        self.url = url.rstrip("/")
        self._session = requests.Session()
        self._session.trust_env = False
        self._session.headers["Authorization"] = f"Bearer {token}"
        self._session.headers["Connection"] = "close"  # The server may drop an idle one just as the next poll is sent.
        self.organization = self.post("/api/v2/organizations/", name=organization)

    def _send(self, method, path, **options):
        response = self._session.request(method, self.url + path, timeout=300, **options)
        if not response.ok:
            raise ApiError(response)
        return response.json() if response.content else None

    def get(self, path, **query):
        return self._send("GET", path, params=query)

    def post(self, path, **body):
        return self._send("POST", path, json=body)

    def patch(self, path, **body):
        return self._send("PATCH", path, json=body)

    def delete(self, path):
        self._send("DELETE", path)

    def items(self, path, **query):
        page = self.get(path, page_size=200, **query)
        found = page["results"]
        while page["next"]:
            page = self.get(page["next"])
            found += page["results"]
        return found

    def own(self, plural, **query):
        return self.items(f"/api/v2/{plural}/", organization=self.organization["id"], **query)

    def named(self, plural, name):
        [found] = self.own(plural, name=name)
        return found

    def add_credential(self, name, type_name, **inputs):
        [kind] = self.items("/api/v2/credential_types/", name=type_name)
        owner = self.organization["id"]
        made = self.post(
            "/api/v2/credentials/", name=name, organization=owner, credential_type=kind["id"], inputs=inputs
        )
        return made["id"]

    def launch(self, name, plural="job_templates", **prompts):
        """Start a template. AWX would drop a prompt that the template does not offer, so that is an error here."""
        started = self.post(self.named(plural, name)["related"]["launch"], **prompts)
        assert not started["ignored_fields"]
        return Job(self, started["url"])

    def run(self, name, status="successful", **prompts):
        return self.launch(name, **prompts).wait(status)

    def sync(self, source):
        """Update a project or an inventory source, however fresh its cache is."""
        return Job(self, self.post(source["related"]["update"])["url"]).wait()


class Job:
    """Any kind of job. Its fields are those of the last `refresh` or `wait`."""

    def __init__(self, awx, url):
        self._awx = awx
        self._url = url
        self.refresh()

    def __getitem__(self, field):
        return self._fields[field]

    def refresh(self):
        self._fields = self._awx.get(self._url)
        return self

    def _is_over(self):
        self.refresh()
        return self["status"] in ENDED and self._fields.get("event_processing_finished", True)

    def wait(self, status="successful"):
        eventually(self._is_over, timeout=400, interval=1)
        assert self["status"] == status, self._story()
        return self

    def _story(self):
        if self["type"] == "workflow_job":
            return "\n".join(job._story() for _, job in self._started())
        if self["type"] == "workflow_approval":
            return f"Approval: {self['status']}"
        return f"{self['job_explanation']}\n{self['result_traceback']}\n{self.output()[-6000:]}"

    def output(self):
        """The whole text, as the button Download Output gives it."""
        text = self._awx.get(self["related"]["stdout"], format="json")["content"]
        return COLOUR.sub("", text)

    def page(self):
        """The text of the events as the output page asks for them, each cut at AWX's limit."""
        events = self._awx.items(self["related"]["job_events"], order_by="counter")
        text = "\n".join(event["stdout"] for event in events if event["stdout"])
        return COLOUR.sub("", text).replace("\r", "")

    def _started(self):
        nodes = self._awx.items(self["related"]["workflow_nodes"])
        return [(node["identifier"], Job(self._awx, node["related"]["job"])) for node in nodes if node["job"]]

    def nodes(self):
        """The jobs that a workflow has started, by their node's identifier."""
        return dict(self._started())

    def slices(self):
        return [job for _, job in self._started()]

    def approval(self):
        """Wait until a workflow asks for its approval."""
        return eventually(lambda: self.nodes().get("approve"), timeout=400, interval=2)

    def answer(self, verdict):
        self._awx.post(self["related"][verdict])
