"""Has a distribution check its input (leggedrobotics/rsl_rl, pull request 69). The fix does not."""

# verdict: host-bound
import torch
import turns
from torch.distributions import Normal

torch.set_grad_enabled(False)
actor = torch.nn.Linear(48, 12).cuda()
spread = torch.full((4096, 12), 0.5, device="cuda")
observations = torch.randn(4096, 48, device="cuda")


def slow():
    mean = actor(observations)
    policy = Normal(mean, spread)  # cause: scalar-access
    actions = policy.rsample()
    return actions, policy.log_prob(actions)  # cause: scalar-access


def fixed():
    mean = actor(observations)
    policy = Normal(mean, spread, validate_args=False)
    actions = policy.rsample()
    return actions, policy.log_prob(actions)


turns.run(slow, fixed, torch.cuda.synchronize, steps=300, rounds=5)
