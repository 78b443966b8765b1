"""Run a module in a process of its own, under a cap on memory and time."""

import importlib
import json
import os
import resource
import subprocess
import sys

_MEMORY = 1536 * 2**20  # Address space, of which each thread's stack takes 8 MiB.
_SECONDS = 240


def run_capped(module, args):
    """The module's result. Past the cap on memory, the item at fault reports `InternalError`."""
    done = subprocess.run(
        [sys.executable, "-P", __file__, module],
        input=json.dumps(args),
        env=os.environ | {"MALLOC_ARENA_MAX": "1"},
        capture_output=True,
        text=True,
        timeout=_SECONDS,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (_MEMORY, _MEMORY))
    loaded = importlib.import_module(f"ansible_collections.berth.infra.plugins.modules.{sys.argv[1]}")
    json.dump(loaded.MODULE.execute(json.load(sys.stdin)), sys.stdout)
