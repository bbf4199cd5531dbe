"""A2C from Stable-Baselines3 on CartPole without its velocities, with and without the CPC loss.

The agent sees its last six observations. It encodes each, and a GRU sums them up. CPC asks that
summary to predict the codes of the next five. Returns are means over the last fifth of training.
"""

import argparse
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import torch
from stable_baselines3 import A2C
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

from contextures.neural import CPCLoss

sys.path.insert(0, str(Path(__file__).parents[1] / "benchmarks"))
from common import show

WIDTH = 32


def positions_only(env):
    space = gym.spaces.Box(-np.inf, np.inf, (2,))
    env = gym.wrappers.TransformObservation(
        env, lambda seen: seen[::2] * np.float32([1, 10]), space
    )
    return gym.wrappers.FrameStackObservation(env, 6)


class Memory(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, WIDTH)
        self.code = nn.Sequential(nn.Linear(2, WIDTH), nn.Tanh(), nn.Linear(WIDTH, WIDTH))
        self.gru = nn.GRU(WIDTH, WIDTH, batch_first=True)

    def forward(self, observations):
        return self.gru(self.code(observations))[0][:, -1]


class PredictiveA2C(A2C):
    """A2C makes one step of its optimiser for each rollout, and CPC's gradient joins that step."""

    def attach(self, weight):
        cpc, optimiser = CPCLoss(WIDTH, WIDTH, steps=5), self.policy.optimizer
        optimiser.add_param_group({"params": cpc.parameters()})

        def add_gradient(*_):
            memory, (seen, starts) = self.policy.features_extractor, self.rollout
            contexts = memory(seen.flatten(0, 1)).unflatten(0, seen.shape[:2])
            (weight * cpc(contexts, memory.code(seen[:, :, -1]), starts)).backward()

        optimiser.register_step_pre_hook(add_gradient)

    def train(self):
        buffer = self.rollout_buffer  # still in the shape (time, environments, ...)
        self.rollout = torch.tensor(buffer.observations), torch.tensor(buffer.episode_starts)
        super().train()


def final_return(weight, seed, steps):
    env = make_vec_env("CartPole-v1", 16, seed, wrapper_class=positions_only)
    policy = {"features_extractor_class": Memory}
    agent = PredictiveA2C("MlpPolicy", env, 2e-3, 16, policy_kwargs=policy, seed=seed)
    if weight:
        agent.attach(weight)
    agent.learn(steps)
    returns = [np.array(each) for each in env.env_method("get_episode_rewards")]
    return np.concatenate([r[r.cumsum() > 0.8 * r.sum()] for r in returns]).mean()


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--steps", type=int, default=150_000)
    steps, weights = arguments.parse_args().steps, {"A2C": 0, "A2C with CPC": 0.1}
    found = pd.DataFrame(
        {name: [final_return(w, seed, steps) for seed in range(5)] for name, w in weights.items()}
    )
    show(pd.concat([found, found.agg(["mean", "sem"])]).T.rename_axis("agent, by seed"))
