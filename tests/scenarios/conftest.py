import os

import pytest
from standin import STANDIN

LAUNCHERS = ("RANK", "OMPI_", "PMI_", "PMIX_", "PALS_", "FLUX_", "SLURM_")


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, tmp_path_factory):
    """Keeps the developer's settings out of the tests, and the tests out of their cache."""
    for name in list(os.environ):
        if name.startswith(("KPROBE_", "CUDA_", "NVTX_", "STANDIN_", "LD_PRELOAD", *LAUNCHERS)):
            monkeypatch.delenv(name)
    monkeypatch.delenv("COLUMNS", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture
def older_driver(tmp_path):
    """A library path whose driver cannot name kernels and lacks cuCtxSynchronize_v2."""
    directory = tmp_path / "older"
    directory.mkdir()
    (directory / "libcuda.so.1").symlink_to(STANDIN / "libcuda-older.so")
    return directory
