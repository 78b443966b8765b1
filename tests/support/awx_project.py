"""What an operator does to the files in awx/: copy the project into git, fill in the import file, and import it."""

import re
import shutil
import subprocess

import yaml

from tests.lab.common import CHECKOUT, run, server_environment

SHIPPED = CHECKOUT / "awx"


class Project:
    """A git repository with a copy of awx/project."""

    def __init__(self, folder):
        self.folder = shutil.copytree(SHIPPED / "project", folder)
        self.url = f"file://{self.folder}"
        self._git("init")

    def _git(self, *args):
        author = ("-c", "user.name=Berth", "-c", "user.email=berth@example.com")
        run("git", *author, *args, cwd=self.folder, env=server_environment())

    def read(self, name):
        return yaml.safe_load((self.folder / name).read_text())

    def commit(self, files):
        """Write each value as YAML to the path that is its key."""
        for name, content in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(yaml.safe_dump(content, sort_keys=False))
        self._git("add", "--all")
        self._git("commit", "--message=Edit the inventory")


def filled_in(image, organization, project_url):
    """The import file, with the three values that are marked CHANGE."""
    text = (SHIPPED / "import.yml").read_text()
    values = {
        r"(?<=image: )\S+(?= # CHANGE)": image,
        r"(?<=name: )Default(?=\} # CHANGE)": organization,
        r"(?<=scm_url: )\S+(?= # CHANGE)": project_url,
    }
    for pattern, value in values.items():
        text, count = re.subn(pattern, value, text)
        assert count == 1, pattern
    return text


def import_file(program, url, token, text):
    """Run the manual's command. Gives the ended process."""
    env = server_environment(CONTROLLER_HOST=url, CONTROLLER_OAUTH_TOKEN=token)
    argv = [program, "import", "-f", "yaml"]
    return subprocess.run(argv, input=text, env=env, capture_output=True, text=True, check=False)
