"""Finds an interpreter for each supported Python. As a script, prints the versions it lacks."""

import functools
import shutil
import subprocess
from pathlib import Path

VERSIONS = [f"3.{minor}" for minor in range(9, 16)] + ["3.14t"]  # the last is free-threaded
CACHE = Path(__file__).resolve().parents[2] / ".cache"
PROBE = "import ctypes, sys; assert sys.abiflags == sys.argv[1]; print(sys.executable)"


@functools.cache
def find(version):
    name = f"python{version}"
    for candidate in [
        *CACHE.glob(f"{name}/bin/{name}"),
        *Path.home().glob(f".pyenv/versions/*/bin/{name}"),
        *filter(None, [shutil.which(name)]),
    ]:
        # A version manager's shim exists even for versions that it will not run.
        done = subprocess.run(
            [candidate, "-c", PROBE, version.lstrip("0123456789.")], capture_output=True, text=True
        )
        if done.returncode == 0:
            return done.stdout.strip()
    return None


if __name__ == "__main__":
    print(*(version for version in VERSIONS if not find(version)))
