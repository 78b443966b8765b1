"""What the node is made of: unpacked Debian packages, and two images packed from them without a registry."""

import hashlib
import io
import json
import os
import re
import shutil
import tarfile
from pathlib import Path
from typing import Any

from tests.lab import debian, programs
from tests.lab.common import run, server_environment

MEMCACHED = "docker.io/library/memcached:1.6-alpine"
SANDBOX = "localhost/sandbox:lab"
ENTRYPOINT = b'#!/bin/sh\ncase "$1" in -*) exec memcached "$@" ;; esac\nexec "$@"\n'
ACCOUNTS = {
    "etc/passwd": b"root:x:0:0::/root:/bin/sh\nmemcache:x:11211:11211::/home/memcache:/sbin/nologin\n",
    "etc/group": b"root:x:0:\nmemcache:x:11211:\n",
}


def node_files() -> Path:
    """A folder laid out like /, with the images under images/. It is rebuilt when this file changes."""
    return programs.installed("node", _install, needs=Path(__file__).read_text())


def search_paths(root: Path) -> dict[str, str]:
    """The variables under which the unpacked programs find each other and their libraries."""
    binaries = [str(root / name) for name in ("usr/sbin", "usr/bin")]
    libraries = [*root.glob("usr/lib/*-linux-gnu*"), *root.glob("lib/*-linux-gnu*")]
    path = [*binaries, server_environment()["PATH"]]
    return {"PATH": os.pathsep.join(path), "LD_LIBRARY_PATH": os.pathsep.join(map(str, libraries))}


def _install(root: Path) -> None:
    debian.unpack("node", root)
    busybox = root / "usr/bin/busybox"
    if not busybox.exists():
        shutil.copy(root / "bin/busybox", busybox)
    memcached = root / "usr/bin/memcached"
    needed = re.findall(r"(/\S+) \(0x", run("ldd", memcached, env=server_environment(**search_paths(root))))
    files = {path.removeprefix(str(root)).lstrip("/"): Path(path).read_bytes() for path in needed}
    files |= {"usr/local/bin/memcached": memcached.read_bytes(), "usr/local/bin/docker-entrypoint.sh": ENTRYPOINT}
    # Like the stock image, it names its user, so runAsNonRoot needs a numeric runAsUser beside it.
    stock = {"Entrypoint": ["docker-entrypoint.sh"], "Cmd": ["memcached"], "User": "memcache"}
    (root / "images").mkdir()
    write_image(root / "images/memcached.tar", MEMCACHED, _layer(busybox, files | ACCOUNTS), stock)
    sleep = {"Entrypoint": ["sleep", "2147483647"], "User": "65535:65535"}
    write_image(root / "images/sandbox.tar", SANDBOX, _layer(busybox, {}), sleep)


def _layer(busybox: Path, files: dict[str, bytes]) -> bytes:
    applets = set(run(busybox, "--list").split()) - {"busybox"}
    return _tar(files | {"bin/busybox": busybox.read_bytes()}, {f"bin/{name}": "busybox" for name in applets})


def write_image(path: Path, name: str, layer: bytes, settings: dict[str, Any]) -> None:
    config = {
        "architecture": run("dpkg", "--print-architecture").strip(),
        "os": "linux",
        "config": {"Env": ["PATH=/usr/local/bin:/bin"], **settings},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]},
    }
    manifest = [{"Config": "config.json", "RepoTags": [name], "Layers": ["layer.tar"]}]
    documents = {"config.json": json.dumps(config).encode(), "manifest.json": json.dumps(manifest).encode()}
    path.write_bytes(_tar({"layer.tar": layer, **documents}, {}))


def _tar(files: dict[str, bytes], links: dict[str, str]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:

        def add(name: str, kind: bytes, content: bytes = b"", target: str = "") -> None:
            entry = tarfile.TarInfo(name)
            entry.type, entry.mode, entry.size, entry.linkname = kind, 0o755, len(content), target
            archive.addfile(entry, io.BytesIO(content))

        for folder in sorted({str(parent) for name in files for parent in Path(name).parents} - {"."}):
            add(folder, tarfile.DIRTYPE)
        for name, content in files.items():
            add(name, tarfile.REGTYPE, content)
        for name, target in links.items():
            add(name, tarfile.SYMTYPE, target=target)
    return buffer.getvalue()
