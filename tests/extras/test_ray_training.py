"""Training on a Ray cluster of two nodes, each with its own raylet and object store."""

import os
import signal
import time

import pytest
import torch

from kiddfly.arena import arena
from kiddfly.policies import Network
from kiddfly.training import train
from tests.extras.loopback import skip_unless_only_loopback
from tests.extras.test_actors import GAME, TINY, after_each_update, resumes_after_a_kill

skip_unless_only_loopback()
ray = pytest.importorskip("ray")


@pytest.fixture(scope="module")
def cluster():
    from ray.cluster_utils import Cluster

    cluster = Cluster(True, head_node_args={"num_cpus": 1, "include_dashboard": False})
    yield cluster
    cluster.shutdown()


def test_a_node_that_joins_is_used_and_one_that_dies_is_survived(cluster, tmp_path, monkeypatch):
    class OnlyHere(torch.nn.Module):
        """No node could import this."""

        def __init__(self, game):
            super().__init__()
            self.layer = torch.nn.Linear(170, 56)

        def forward(self, observation, constants):
            return self.layer(observation / 100).split([54, 2], 1)

    def story():
        """It goes on whenever the log shows the number of actors that it yields."""
        yield 1
        node = cluster.add_node(num_cpus=1)
        yield 2
        alive = [each for each in ray._private.state.actors().values() if each["State"] == "ALIVE"]
        assert len({each["Address"]["NodeID"] for each in alive}) == 2
        os.kill(alive[0]["Pid"], signal.SIGKILL)
        yield 1
        yield 2
        cluster.remove_node(node)
        yield 1

    def look(row):
        if row["actors"] == awaited[-1]:
            awaited.append(next(steps, None))
        return awaited[-1] is None

    awaited = [next(steps := story())]
    after_each_update(monkeypatch, look)
    with pytest.warns(UserWarning, match="an actor was lost"):
        run = train(GAME, OnlyHere, ray=cluster.address, minutes=3, out=tmp_path, **TINY)
    assert awaited == [1, 2, 1, 2, 1, None]
    assert cluster.address not in run.network.command
    names = ["random", f"guided:2:{run.file}"]
    there, here = (arena(GAME, names, 4, ray=on).games for on in (cluster.address, False))
    assert [list(each.returns) for each in there] == [list(each.returns) for each in here]


def test_a_killed_learner_frees_the_cluster_and_resumes(cluster, command, tmp_path):
    def is_gone(_):
        with ray.init(cluster.address):
            for _ in range(300):
                if ray.available_resources().get("CPU") == ray.cluster_resources()["CPU"]:
                    return True
                time.sleep(0.1)
        return False

    resumes_after_a_kill(command, tmp_path / "run", "--ray", cluster.address, is_gone=is_gone)
    assert cluster.address not in Network.load(tmp_path / "run" / "network.npz").command
