"""Each framework's scalar access counts once, on the line that made it."""

import pytest
from standin import record_script
from support import RECORDINGS, ROOT, check_annotated_lines, line_of, report

PROGRAMS = {
    "taichi-field": """
        taichi_kernel()  # launches=10 reads=0 writes=0
        for _ in range(3):
            taichi_field_read()  # reads=30 writes=0 transfers=0
        taichi_field_read(index_bytes=0)  # reads=10 writes=0 transfers=0
        taichi_field_write()  # reads=0 writes=10 transfers=0
        taichi_field_write(); taichi_field_read()  # reads=10 writes=10
    """,
    "taichi-ndarray": """
        for _ in range(2):
            taichi_ndarray_read()  # reads=20 writes=0 transfers=0 fills=0
        taichi_ndarray_write()  # reads=0 writes=10 transfers=0 fills=0
        taichi_ndarray_read(); taichi_ndarray_write()  # reads=10 writes=10
    """,
    "taichi-arguments": """
        taichi_kernel(argument_bytes=4)  # launches=10 reads=0 writes=0 transfers=0
        taichi_kernel(argument_bytes=200)  # launches=10 reads=0 writes=0 transfers=0
        taichi_kernel("sum_serial", 4, returns=True)  # launches=10 reads=10 writes=0
    """,
    "numba": """
        numba_read(); numba_read()  # reads=20 writes=0
        numba_write()  # reads=0 writes=10 transfers=0
    """,
    "cupy": """
        cupy_read()  # reads=10 writes=0
        cupy_fill()  # launches=10 fills=10 writes=0
        cupy_zero()  # fills=10 writes=0
        cupy_set()  # reads=0 writes=10
    """,
    "torch": """
        torch_read()  # reads=10 writes=0
        torch_write(); torch_write()  # reads=0 writes=20
    """,
    "polling": """
        launch(kernel("slow", 20_000))  # launches=10
        polling_read()  # reads=10 writes=0 syncs=0
    """,
    "size-limit": """
        cupy_read(64)  # reads=10 transfers=0
        cupy_read(65)  # reads=0 transfers=10
    """,
}


@pytest.mark.parametrize("mode", ["full", "host"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_pattern(tmp_path, name, mode):
    body = "from frameworks import *\nfor _ in range(10):" + PROGRAMS[name]
    process = record_script(tmp_path, body, mode=mode).report()
    check_annotated_lines(process, tmp_path / "script.py")
    for key in "scalar_reads", "scalar_writes":
        assert process["counts"][key] == sum(site[key] for site in process["sites"])


def test_what_taichi_does_by_itself_on_a_real_gpu():
    source = ROOT / "tests/gpu/programs/taichi_access.py"
    sites = {site["line"]: site for site in report(RECORDINGS / "taichi_access.kpt")["sites"]}
    assert sites[line_of(source, "ti.init(")]["scalar_reads"] == 2
    # to_numpy() sends its zeroed result up before it fetches it.
    assert sites[line_of(source, "field.to_numpy()")]["transfers"] == 2
