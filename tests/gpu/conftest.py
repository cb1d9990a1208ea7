import shutil
import subprocess

import pytest


@pytest.fixture(autouse=True, scope="session")
def needs_gpu():
    tool = shutil.which("nvidia-smi")
    if not tool or subprocess.run([tool, "-L"], capture_output=True).returncode:
        pytest.skip("needs an NVIDIA GPU")
