"""The sb3-contrib and Tianshou examples."""

import pytest

from tests.extras.trainers import train_briefly


@pytest.mark.parametrize("arguments", [[], ["madagascar_v0", "-o", "players=3", "--subprocesses"]])
def test_maskable_ppo(tmp_path, arguments):
    train_briefly("train_sb3.py", "--updates", "--num-envs", 2, *arguments, cwd=tmp_path)


def test_tianshou(tmp_path):
    train_briefly("train_tianshou.py", "--epochs", cwd=tmp_path)
