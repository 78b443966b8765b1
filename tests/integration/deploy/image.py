"""What deploy/Containerfile describes, packed without a builder from the lab's Python and this checkout."""

import io
import json
import re
import shutil
import sys
import tarfile
from pathlib import Path

from tests.lab import images, programs
from tests.lab.common import CHECKOUT, run

NAME = "localhost/berth:1.0.0"
PACKAGES = "/usr/local/berth"
GLIBC = ("libc.so.6", "libdl.so.2", "libm.so.6", "libpthread.so.0", "librt.so.1", "libutil.so.1")
UNUSED = re.compile(r"/(test|idlelib|tkinter|site-packages|config-[^/]*)(/|$)")


def settings():
    """The last stage's own settings."""
    stage = (CHECKOUT / "deploy/Containerfile").read_text().rpartition("\nFROM ")[2]
    given = dict(re.findall(r"^(ENV|USER|WORKDIR|ENTRYPOINT|CMD) (.*)", stage, re.MULTILINE))
    return {
        "Env": [*given["ENV"].split(), f"PATH={PACKAGES}/bin:/usr/bin:/bin", f"PYTHONPATH={PACKAGES}"],
        "User": given["USER"],
        "WorkingDir": given["WORKDIR"],
        "Entrypoint": json.loads(given["ENTRYPOINT"]),
        "Cmd": json.loads(given["CMD"]),
    }


def source_in(folder):
    """Only what the container file copies."""
    text = (CHECKOUT / "deploy/Containerfile").read_text()
    folder.mkdir()
    for line in re.findall(r"^COPY (?!--from)(.*) \S+$", text, re.MULTILINE):
        for name in line.split():
            copy = shutil.copytree if (CHECKOUT / name).is_dir() else shutil.copy
            copy(CHECKOUT / name, folder / name)
    return folder


def pack(folder):
    python, packages, tools = programs.program("python3.13"), folder / "packages", images.node_files()
    install = (sys.executable, "-m", "uv", "--no-config", "pip", "install", "--link-mode=copy")
    run(*install, "--python", python, "--target", packages, source_in(folder / "source"))
    prefix = python.parent.parent
    loader = re.search(r"(/\S*ld-linux\S+) \(0x", run("ldd", python))[1]
    glibc = Path(re.search(r"(/\S+)/libc\.so\.6", run("ldd", python))[1])
    files = {python, Path(loader), *(glibc / name for name in GLIBC), prefix / "lib/libgcc_s.so.1"}
    for module in (prefix / "lib/python3.13/lib-dynload").glob("*.so"):
        files |= {
            Path(path).parent.resolve() / Path(path).name for path in re.findall(r"=> (/\S+) \(0x", run("ldd", module))
        }

    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w", dereference=True) as archive:
        for path in sorted(files):
            archive.add(path, filter=readable)
        archive.add(prefix / "lib/libgcc_s.so.1", glibc / "libgcc_s.so.1", filter=readable)
        archive.add(
            prefix / "lib/python3.13", filter=lambda entry: None if UNUSED.search(entry.name) else readable(entry)
        )
        archive.add(packages, PACKAGES, filter=readable)
        archive.add(tools / "usr/bin/tini-static", "usr/bin/tini", filter=readable)
        for name in ("sh", "mkdir", "echo", "sleep", "rm", "chmod"):
            archive.add(tools / "usr/bin/busybox", f"bin/{name}", filter=readable)
        archive.add("/usr/lib/locale/C.utf8", filter=readable)
    images.write_image(folder / "berth.tar", NAME, layer.getvalue(), settings())
    return folder / "berth.tar"


def readable(entry):
    entry.mode, entry.uid, entry.gid = 0o755, 0, 0
    return entry
