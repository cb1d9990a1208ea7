"""Holds a validation case's report against what its source expects and what was measured.

A case's comments give its `verdict:`, the `cause:` that must be the first finding, on that line,
and any `tempting:` fix that really gains nothing. `|` divides answers that are equally right.
"""

import re
import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from support import ROOT, report

SOURCES = sorted((ROOT / "tests/gpu/cases").glob("*_*.*"))
WORTHWHILE = 1.05
# docs/accuracy.md says by how much.
UNTRACED_MISSES = {
    "cuda_blas_handle",
    "cupy_fft_plans",
    "cupy_input_via_host",
    "jax_host_parameters",
    "torch_checked_distribution",
    "torch_gil_thread",
    "torch_moving_average",
    "triton_tuned_each_size",
}


@dataclass
class Outcome:
    name: str
    rule: str
    measured: float
    predicted: Optional[float]
    faults: list[str]
    loop: Optional[dict]

    @property
    def error(self) -> Optional[float]:
        """In the share of the step that the fix saves."""
        return None if self.predicted is None else abs(1 / self.predicted - 1 / self.measured)


def annotations(source, label):
    """Each (word, line) that is a right answer."""
    return [
        (word, number)
        for number, line in enumerate(source.read_text().splitlines(), 1)
        if (match := re.search(rf"(?:#|//) {label}: ([\w|-]+)$", line))
        for word in match[1].split("|")
    ]


def identity(finding):
    return finding["rule"], finding["site"] and finding["site"]["line"]


def assess(source: Path, trace: Path, gain: float) -> Outcome:
    process = report(trace)
    findings = process["findings"]
    verdicts = [word for word, _ in annotations(source, "verdict")]
    causes, tempting = annotations(source, "cause"), annotations(source, "tempting")
    # With no gain, a hot kernel is work and no overhead.
    fixes = [f for f in findings if f["rule"] != "hot-kernel" or f["speedup"]]
    worthwhile = [f for f in fixes if f["speedup"] is None or f["speedup"] >= WORTHWHILE]

    faults = []
    if process["verdict"] not in verdicts:
        faults.append(f"the verdict is {process['verdict']}, not {verdicts}")
    first = identity(worthwhile[0]) if worthwhile else None
    if first not in (causes or [None]):
        faults.append(f"the first finding is {first}, not {causes}")
    fixed = next((f for f in findings if identity(f) in (tempting or causes)), None)
    if not fixed:
        faults.append(f"there is no finding {tempting or causes}")
    if tempting and gain >= WORTHWHILE:
        faults.append(f"the fix that should gain nothing gains {gain}")
    predicted = fixed and fixed["speedup"]
    if gain < WORTHWHILE and predicted and predicted > WORTHWHILE:
        faults.append(f"{predicted} is promised for a fix that gains {gain}")
    rule = fixed["rule"] if fixed else (tempting or causes)[0][0]
    return Outcome(source.stem, rule, gain, predicted, faults, process["loop"])


def errors_of(outcomes):
    """The median and the worst error of the predictions."""
    errors = [outcome.error for outcome in outcomes if outcome.error is not None]
    return statistics.median(errors), max(errors)


def untraced_errors(measured):
    """Of `untraced_step_ns` against the races' median step, in each case's middle pair by that."""
    return {
        name: statistics.median(case["untraced_ratios"]) - 1
        for name, case in measured.items()
        if case["untraced_ratios"]
    }


def check_untraced(measured):
    errors = untraced_errors(measured)
    assert statistics.median(map(abs, errors.values())) <= 0.03, errors
    assert {name for name in errors if abs(errors[name]) > 0.10} <= UNTRACED_MISSES, errors


def table(outcomes):
    rows = ["| Case | Rule | Measured | Predicted | Points off |", "|---|---|--:|--:|--:|"]
    for outcome in outcomes:
        guess = ("none", "")
        if outcome.error is not None:
            guess = (f"{outcome.predicted:.2f}x", f"{100 * outcome.error:.0f}")
        cells = (f"`{outcome.name}`", f"`{outcome.rule}`", f"{outcome.measured:.2f}x", *guess)
        rows.append(f"| {' | '.join(cells)} |")
    return "\n".join(rows)


def assess_all(directory, measured):
    return [
        assess(source, directory / f"{source.stem}.kpt", measured[source.stem]["gain"])
        for source in SOURCES
    ]


def check(outcomes):
    faults = {outcome.name: outcome.faults for outcome in outcomes if outcome.faults}
    assert not faults, faults
    assert sum(outcome.measured < WORTHWHILE for outcome in outcomes) >= 5, table(outcomes)
    median, worst = errors_of(outcomes)
    assert median <= 0.03 and worst <= 0.10, table(outcomes)


def check_known_times(directory):
    process = report(directory / "cuda_host_then_kernel.kpt")
    for account, known in (("program", 200_000), ("kernel", 100_000)):
        charged = process["ledger_ns"][account] / process["window_steps"]
        assert abs(charged / known - 1) <= 0.05, (account, charged)
