"""Normalises on the host (ultralytics/ultralytics, pull request 26023). The fix uploads first."""

# verdict: host-bound
import numpy as np
import torch
import turns

torch.set_grad_enabled(False)
frame = np.random.default_rng(0).integers(0, 256, (480, 640, 3), dtype=np.uint8)
mean, spread = np.array([124, 116, 104], "f4"), np.array([58, 57, 57], "f4")
device_mean, device_spread = torch.from_numpy(mean).cuda(), torch.from_numpy(spread).cuda()
head = torch.nn.Linear(3 * 60 * 80, 100).cuda()


def classify(image):
    patches = torch.nn.functional.avg_pool2d(image.permute(2, 0, 1).unsqueeze(0), 8)
    return head(patches.flatten(1)).softmax(1)


def slow():
    pixels = (frame.astype(np.float32) - mean) / spread  # cause: host-stall
    image = torch.from_numpy(pixels).cuda()
    return classify(image)


def fixed():
    pixels = torch.from_numpy(frame).cuda()
    image = (pixels.float() - device_mean) / device_spread
    return classify(image)


turns.run(slow, fixed, torch.cuda.synchronize, steps=25, rounds=5)
