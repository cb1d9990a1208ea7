"""A program that meets a CUDA error while kprobe times it."""

import pytest
from standin import record_script
from support import kprobe, warning_kinds

BODY = """
    init()
    k = kernel("k")
    for _ in range(20):
        launch(k)
        sync()
    status("standin_fail", {result})
    assert status("{call}", 0) == status("cuCtxSynchronize") == {result}
"""


def failing(directory, result, call="cuStreamSynchronize", **options):
    return record_script(directory, BODY.format(result=result, call=call), **options)


@pytest.mark.parametrize("mode", ["auto", "full"])
@pytest.mark.parametrize(
    ("result", "name", "call"),
    [(719, "LAUNCH_FAILED", "cuStreamSynchronize"), (700, "ILLEGAL_ADDRESS", "cuStreamQuery")],
)
def test_the_first_fatal_error_is_named_once(tmp_path, mode, result, name, call):
    warnings = failing(tmp_path, result, call, mode=mode).report()["warnings"]
    (message,) = [each["message"] for each in warnings if each["kind"] == "cuda-error"]
    assert message.startswith(f"{call} failed with CUDA_ERROR_{name}")
    assert "KPROBE_MODE=host" in message and "without kprobe" in message


@pytest.mark.parametrize("form", ["text", "json", "markdown", "html", "csv"])
def test_every_format_warns(tmp_path, form):
    failing(tmp_path, 719)
    done = kprobe("report", tmp_path, "--format", form)
    assert "LAUNCH_FAILED" in (done.stdout + done.stderr).replace("\\_", "_")


@pytest.mark.parametrize(
    ("result", "mode"), [(600, "full"), (2, "full"), (1, "full"), (701, "full"), (719, "host")]
)
def test_no_warning_of_an_ordinary_result_or_without_cupti(tmp_path, result, mode):
    assert "cuda-error" not in warning_kinds(failing(tmp_path, result, mode=mode).report())
