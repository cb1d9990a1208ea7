"""Makes a plan for each transform (cupy/cupy, issue 3588). The fix keeps one."""

# verdict: host-bound
import cupy as cp
import turns
from cupyx.scipy.fftpack import get_fft_plan

signals = cp.ones((64, 4096), cp.complex64)
kept = get_fft_plan(signals, axes=(1,))


def slow():
    with get_fft_plan(signals, axes=(1,)):  # cause: setup-in-loop
        spectra = cp.fft.fft(signals)
    return cp.abs(spectra)


def fixed():
    with kept:
        spectra = cp.fft.fft(signals)
    return cp.abs(spectra)


turns.run(slow, fixed, cp.cuda.Device().synchronize, steps=120, rounds=3)
