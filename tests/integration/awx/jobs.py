"""Launch the shipped job templates as AWX does: its inventory script, its injected credentials, and ansible-runner."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

import ansible_runner
import yaml
from jinja2.sandbox import ImmutableSandboxedEnvironment

from tests.lab.common import CHECKOUT
from tests.support.playbook import family

AWX = CHECKOUT / "awx"
ASSETS = yaml.safe_load((AWX / "import.yml").read_text())
TEMPLATES = {template["name"]: template for template in ASSETS["job_templates"]}
BIN = Path(sys.executable).parent
SHOWN_OF_AN_EVENT = 1024
SHOWN_OF_A_JOB = 1024 * 1024


def printed(job):
    """The events that Berth prints itself, as opposed to Ansible's lines for each task and host."""
    return [event["stdout"] for event in job.events if event["event"] == "verbose"]


def key(tenant):
    return f"berth_tenant_{tenant.replace('-', '_')}"


def questions(template):
    return template.get("related", {}).get("survey_spec", {}).get("spec", [])


def own_variables(template):
    return yaml.safe_load(template.get("extra_vars", "{}"))


def inject(type_name, folder, **inputs):
    """The variables of a credential of one of the shipped types. A field that is left blank is undefined."""
    [kind] = [kind for kind in ASSETS["credential_types"] if kind["name"] == type_name]
    assert set(kind["inputs"]["required"]) <= set(inputs) <= {entry["id"] for entry in kind["inputs"]["fields"]}
    path = folder / type_name.replace(" ", "-")

    def render(template):
        return (
            ImmutableSandboxedEnvironment().from_string(template).render(inputs, tower=SimpleNamespace(filename=path))
        )

    path.write_text(render(kind["injectors"]["file"]["template"]))
    return {name: render(template) for name, template in kind["injectors"]["env"].items()}


def bearer_token(cluster):
    """The variables of AWX's own credential type for Kubernetes."""
    return {
        "K8S_AUTH_HOST": f"{cluster.server}/",
        "K8S_AUTH_API_KEY": cluster.token,
        "K8S_AUTH_VERIFY_SSL": "True",
        "K8S_AUTH_SSL_CA_CERT": str(cluster.ca_file),
    }


@dataclass(frozen=True)
class Finished:
    status: str
    events: list = field(repr=False)

    @property
    def output(self):
        return "\n".join(event["stdout"] for event in self.events if event.get("stdout"))

    @property
    def artifacts(self):
        final = [event["event_data"] for event in self.events if event["event"] == "playbook_on_stats"]
        return final[0]["artifact_data"] if final else {}


class Job:
    """One job: transmitted at once, run by a worker in the background, and processed by `finish`."""

    def __init__(self, folder, playbook, hosts, env, answers, args):
        self._folder, private = folder, folder / "private"
        shutil.copytree(AWX / "project", private / "project")
        inventory = {"all": {"children": ["tenants"]}, "tenants": {"hosts": list(hosts)}, "_meta": {"hostvars": hosts}}
        (private / "inventory").mkdir()
        (private / "inventory/hosts").write_text(f"#!{sys.executable}\nprint({json.dumps(inventory)!r})\n")
        (private / "inventory/hosts").chmod(0o700)
        (private / "env").mkdir()
        lines = (f"{k}: {'!unsafe ' * isinstance(v, str)}{json.dumps(v)}\n" for k, v in answers.items())
        (private / "env/answers").write_text(f"awx_job_id: 1\n{''.join(lines)}")
        with (folder / "sent").open("wb") as sent:
            ansible_runner.run(
                streamer="transmit",
                _output=sent,
                cancel_callback=lambda: False,  # Without one, the runner takes over this process's signals.
                private_data_dir=str(private),
                playbook=playbook,
                cmdline=" ".join(["-u root", f"-e @{folder}/runner/env/answers", *args]),
                envvars=env | {"JOB_ID": "1"},
            )
        with (folder / "sent").open("rb") as sent, (folder / "received").open("wb") as received:
            self._worker = subprocess.Popen(
                [BIN / "ansible-runner", "worker", f"--private-data-dir={folder}/runner"],
                stdin=sent,
                stdout=received,
                env={"HOME": str(folder), "PATH": f"{BIN}:/usr/bin:/bin", "LC_ALL": "C.UTF-8"},
            )

    def cancel(self):
        """The runner kills the playbook's process group, and the end of the job's container kills the rest."""
        if self._worker.poll() is None:
            processes = family(self._worker.pid)[1:]
            self._worker.terminate()
            self._worker.wait(120)
            for pid in processes:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)

    def finish(self, seconds=540):
        self._worker.wait(seconds)
        events = []
        with (self._folder / "received").open("rb") as received:
            processed = ansible_runner.run(
                streamer="process",
                _input=received,
                cancel_callback=lambda: False,
                private_data_dir=str(self._folder / "private"),
                event_handler=events.append,
                quiet=True,
            )
        return Finished(processed.status, events)


class Controller:
    """Launches the import file's templates on a fleet's tenants."""

    def __init__(self, fleet):
        self.fleet, self.jobs = fleet, []
        netbox = inject("Berth NetBox", fleet.folder, url=f"{fleet.lab.netbox.url}/", token=fleet.lab.netbox.token)
        self.env = bearer_token(fleet.management) | netbox

    def launch(self, name, *args, slice_env=None, **answers):
        """A job for each slice. Hosts are sorted and dealt out in turn; `slice_env` maps a slice to more variables."""
        template = TEMPLATES[name]
        assert set(answers) <= {question["variable"] for question in questions(template)}
        answers = {question["variable"]: "" for question in questions(template)} | answers
        return self._start(template, self.fleet.hosts, args, answers, slice_env)

    def run_node(self, name, variables, *args, hosts=None):
        """A workflow's job. It gets the workflow's answers and the earlier jobs' artifacts, whatever it asks for."""
        [job] = self._start(TEMPLATES[name], hosts or self.fleet.hosts, args, variables)
        return job.finish(seconds=TEMPLATES[name]["timeout"])

    def _start(self, template, hosts, args, variables, slice_env=None):
        answers = own_variables(template) | variables
        args = [*args, *(["--check"] if template.get("job_type") == "check" else [])]
        count = min(template.get("job_slice_count", 1), len(hosts))
        for index in range(count):
            share = {host: hosts[host] for host in sorted(hosts)[index::count]}
            folder, env = self.fleet.folder / f"job-{len(self.jobs)}", self.env | (slice_env or {}).get(index, {})
            self.jobs.append(Job(folder, template["playbook"], share, env, answers, args))
        return self.jobs[-count:]

    def run(self, name, *args, status="successful", **answers):
        finished = [job.finish() for job in self.launch(name, *args, **answers)]
        for job in finished:
            assert job.status == status, job.output[-20000:]
        return finished


def artifacts(jobs):
    """Merged by top-level key, as for a sliced job."""
    return {key: value for job in jobs for key, value in job.artifacts.items()}
