"""Copies its input by way of the host (CEA-MetroCarac/pyvsnr, pull request 5). The fix does not."""

# verdict: copy-bound
import cupy as cp
import turns

image = cp.ones((2048, 2048), cp.float32)
scratch = cp.empty_like(image)


def remove_stripes(pixels):
    pixels -= pixels.mean(axis=1, keepdims=True)
    return cp.abs(pixels)


def slow():
    scratch.set(image.get())  # cause: round-trip-copy
    return remove_stripes(scratch)


def fixed():
    cp.copyto(scratch, image)
    return remove_stripes(scratch)


turns.run(slow, fixed, cp.cuda.Device().synchronize, steps=30, rounds=5)
