"""Runs one twin for `kprobe ref`: launcher.py FILE WORKLOAD NAME ROWS COLUMNS TYPE X Y ACTIONS"""

import importlib.util
import os
import sys
from pathlib import Path

FRAMEWORKS = {name: name for name in ("taichi", "cupy", "numba", "triton", "jax")}
FRAMEWORKS["pytorch"] = "torch"

# Or JAX takes most of the GPU's memory from the other contestants.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
sys.dont_write_bytecode = True

twin = Path(sys.argv.pop(1))
sys.path.insert(0, str(twin.parent))
try:
    numpy = importlib.import_module("numpy")
    vars(numpy).setdefault("row_stack", numpy.vstack)  # gone from NumPy, yet numba-cuda imports it
    importlib.import_module(twin.stem)
except ModuleNotFoundError as error:
    # NumPy is looked for first, but it is the framework that the user would install.
    framework = FRAMEWORKS.get(sys.argv[2].split("-")[0])
    missing = framework if framework and not importlib.util.find_spec(framework) else error.name
    print(f"\n@skip {missing} is not installed for {sys.executable}")
except Exception as error:
    cause = next((line for line in reversed(str(error).splitlines()) if line.strip()), "")
    print(f"\n@fail {type(error).__name__}: {cause}")
    sys.exit(1)
