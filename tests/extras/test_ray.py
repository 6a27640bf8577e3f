"""The arena and the fuzzer on Ray. `.ci/run` shows how to make the namespace that these need."""

import itertools
import json
import os
import signal
from contextlib import closing

import numpy as np
import pytest

from kiddfly.arena import PolicyError, arena
from kiddfly.fuzz import fuzz
from kiddfly.support.parallel import run_jobs
from tests.core.test_arena import first, untimed
from tests.extras.loopback import skip_unless_only_loopback
from tests.helpers import ROOT, run_command

skip_unless_only_loopback()
ray = pytest.importorskip("ray")


def test_the_command_starts_its_own_ray():
    command = ("fuzz", "loyal_captain_v0", "--games", 500, "--json", "--threads", 2)
    here, there = (json.loads(run_command(*command, *more).stdout) for more in ([], ["--ray"]))
    assert there["coverage"] == here["coverage"]


@pytest.fixture(scope="module")
def cluster():
    os.environ["PYTHONPATH"] = str(ROOT)
    yield ray.init("local", num_cpus=2, include_dashboard=False).address_info["gcs_address"]
    ray.shutdown()


def test_an_arena_gives_the_same_results_though_a_worker_is_killed(cluster, tmp_path):
    driver = os.getpid()

    def dies_once(batch):
        (tmp_path / f"worker-{os.getpid()}").touch()
        if 40 in batch.game_index and os.getpid() != driver and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return first(batch)

    entrants = {"random": "random", "mine": dies_once}
    result = arena("quedah_merchant_v0", entrants, 96, batch_size=8, ray=True)
    assert (tmp_path / "died").exists()
    assert len(list(tmp_path.glob("worker-*"))) >= 2
    assert untimed(result) == untimed(arena("quedah_merchant_v0", entrants, 96))


def test_a_failing_policy_is_reported_from_a_worker(cluster):
    with pytest.raises(PolicyError, match="the policy broken raised ZeroDivisionError"):
        arena("loyal_captain_v0", {"random": "random", "broken": lambda batch: 1 / 0}, ray=True)


def test_a_worker_that_keeps_dying_names_the_policy_and_keeps_the_finished_games(cluster):
    def fatal(batch):
        if 40 in batch.game_index:
            os.kill(os.getpid(), signal.SIGKILL)
        return first(batch)

    with pytest.raises(PolicyError, match="the policy fatal was playing games 40 to") as caught:
        arena("loyal_captain_v0", ["random", fatal], 96, batch_size=8, ray=True)
    assert len(caught.value.result.games) == 40


def test_a_fuzz_reports_a_worker_that_keeps_dying(cluster):
    def fatal(state):
        os.kill(os.getpid(), signal.SIGKILL)

    failure = fuzz("loyal_captain_v0", 5, invariant=fatal, ray=True).failure
    assert "its Ray worker was lost" in failure.message


def test_a_policy_can_write_to_its_own_array(cluster):
    calls = np.zeros(100_000)

    def counting(batch):
        calls[0] += 1
        return first(batch)

    assert len(arena("loyal_captain_v0", ["random", counting], 8, ray=True).games) == 8


def test_more_jobs_are_started_when_the_cluster_grows(cluster, monkeypatch):
    jobs, resources = itertools.count(), {"CPU": 1}
    monkeypatch.setattr(ray, "cluster_resources", lambda: resources)
    with closing(run_jobs(abs, jobs, workers=1, ray=True)) as results:
        next(results)
        resources["CPU"] = 5
        next(results)
        assert next(jobs) == 1 + 2 * 5


def test_a_fuzz_finds_the_same_failure(cluster):
    def calm(state):
        return max(state.scores()) < 7

    here, there = (
        fuzz("loyal_captain_v0", invariant=calm, vary=True, ray=on) for on in (False, True)
    )
    assert there.failure == here.failure is not None
    assert there.coverage == here.coverage


def test_the_command_joins_a_cluster_by_its_address(cluster):
    command = ("arena", "loyal_captain_v0", "random", "greedy", "--games", 40, "--json")
    here, there = (
        json.loads(run_command(*command, *more).stdout) for more in ([], ["--ray", cluster])
    )
    assert there["pairings"] == here["pairings"]
