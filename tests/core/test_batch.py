import copy
import gc
import multiprocessing
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import kiddfly
from kiddfly import BatchEnv
from kiddfly.core.episodes import Episodes
from kiddfly.envs.batch_step import FinalObservations
from tests.helpers import random_game, short, variant


def started(game, num_envs=8, steps=0, seed=0, **settings):
    batch = BatchEnv(game, num_envs, seed, **settings)
    batch.reset()
    run(batch, steps)
    return batch


def run(batch, steps, rows=slice(None)):
    """All that the batch shows over some random steps."""
    return [
        [array[rows].tobytes() for array in batch.step(batch.random_actions())]
        for _ in range(steps)
    ]


def follows_aec(game, episodes):
    env, batch = kiddfly.AECEnv(game), BatchEnv(game, 3, seed=4, copy=False)
    env.reset(seed=4)
    step, ended = batch.reset(), []
    while len(ended) < episodes:
        assert env.agent_selection == f"player_{step.player[0]}"
        assert np.array_equal(step.observation[0], env.last()[0]["observation"])
        assert np.array_equal(step.action_mask[0], env.last()[0]["action_mask"])
        actions = batch.random_actions()
        step = batch.step(actions)
        env.step(actions[0])
        assert step.rewards[0].tolist() == list(env.rewards.values())
        assert step.terminated[0] == env.terminations["player_0"]
        assert step.truncated[0] == env.truncations["player_0"]
        if step.terminated[0] or step.truncated[0]:
            finals = [env.observe(agent)["observation"] for agent in env.agents]
            assert np.array_equal(step.final_observation[0], finals)
            ended.append(step.truncated[0])
            env.reset()
        else:
            assert not step.final_observation[0].any()
    return ended


def test_place_0_plays_as_the_aec_environment_does(game):
    assert not all(follows_aec(game, 3))
    assert all(follows_aec(short(game), 2))


def test_dense_rewards_arrive_as_in_the_aec_environment():
    assert follows_aec(kiddfly.load_game("freshwater_fly_v1", players=3, reward="score"), 2)


def test_first_episodes_are_the_games_of_rollouts(game):
    expected, batch = kiddfly.rollouts(game, 16, seed=2), started(game, 16, seed=2)
    returns, playing = np.zeros_like(expected.returns), np.ones(16, bool)
    for count in range(1, expected.decisions.max() + 1):
        step = batch.step(batch.random_actions())
        returns[playing] += step.rewards[playing]
        playing &= ~(step.terminated | step.truncated)
        assert np.array_equal(playing, expected.decisions > count)
    assert np.array_equal(returns, expected.returns)


def test_a_place_plays_the_same_for_any_size_thread_count_or_buffers(game):
    game = short(game)
    small = run(started(game, 5), 80)
    assert run(started(game, 67, threads=3, copy=False), 80, slice(5)) == small
    assert run(started(game, 5, seed=1), 80) != small


def test_sampling_actions_does_not_disturb_the_dice():
    batch, twin = started("freshwater_fly_v1"), started("freshwater_fly_v1")
    for _ in range(60):
        batch.random_actions()
        actions = batch.random_actions()
        assert np.array_equal(batch.step(actions).observation, twin.step(actions).observation)


def test_random_actions_are_uniform_over_all_words_of_the_mask():
    game = kiddfly.load_game("freshwater_fly_v1")
    text = "freshwater_fly_v1 dice=1 die=3 tile1=grey tile7=brown p0.fly=blue p0.finesse=2"
    batch = BatchEnv(game, 13_000, seed=0)
    mask = batch.reset(states=text).action_mask[0]
    counts = np.bincount(batch.random_actions(), minlength=len(mask))
    assert (mask.sum(), mask[128:].sum()) == (13, 1)
    assert np.abs(counts - 1000 * mask.astype(int)).max() < 4 * 1000**0.5


def test_returned_arrays_are_kept_by_default_and_reused_on_request(game):
    batch = started(game)
    step = batch.step(batch.random_actions())
    kept = copy.deepcopy(step)
    run(batch, 5)
    assert all(map(np.array_equal, step, kept))
    batch = started(game, copy=False)
    assert all(map(np.shares_memory, batch.observe(), batch.step(batch.random_actions())))


def test_one_illegal_action_is_named_and_changes_no_game(game):
    batch, twin = started(game, steps=9), started(game, steps=9)
    mask = batch.observe().action_mask
    for bad in (mask[5].argmin(), -1, -2, -3, 10**6):
        actions = mask.argmax(axis=1)
        actions[5] = bad
        with pytest.raises(kiddfly.IllegalActionError, match=f"at index 5, action {bad} .*legal"):
            batch.step(actions)
    for wrong in (mask.argmax(axis=1) + 0.0, [0], mask, None, [[1], 2], mask[:, 0] > 0):
        with pytest.raises(kiddfly.IllegalActionError, match="actions"):
            batch.step(wrong)
    assert run(batch, 20) == run(twin, 20)


def test_actions_may_be_any_integer_array():
    batch, twin = started("madagascar_v0"), started("madagascar_v0")
    for convert in (list, np.int8, np.uint64, lambda a: np.repeat(a, 2)[::2]):
        actions = batch.random_actions()
        assert np.array_equal(batch.step(actions)[0], twin.step(convert(actions))[0])


def test_copies_pickles_and_saves_go_on_alike(game):
    batch = started(game, steps=30, threads=2)
    saved = batch.save()
    twins = [copy.copy(batch), copy.deepcopy(batch), pickle.loads(pickle.dumps(batch))]
    waiting, expected = batch.observe(), run(batch, 100)
    assert all(run(twin, 100) == expected for twin in twins)
    for other in (batch, BatchEnv(game, 8, seed=9)):
        assert all(map(np.array_equal, other.restore(pickle.loads(pickle.dumps(saved))), waiting))
        assert run(other, 100) == expected
    with pytest.raises(kiddfly.InputError, match="8 games were saved"):
        BatchEnv(game, 3, seed=0).restore(saved)
    with pytest.raises(kiddfly.InputError, match="differs"):
        BatchEnv(short(game), 8, seed=0).restore(saved)


def test_reset_moves_on_unless_it_is_seeded():
    batch = BatchEnv("freshwater_fly_v1", 4, seed=3)
    first = batch.reset().observation
    assert len({row.tobytes() for row in (*first, *batch.reset().observation)}) == 8
    assert np.array_equal(batch.reset(seed=3).observation, first)


def test_reset_of_some_places_from_given_states(game):
    batch, (*history, last) = started(game, steps=9), random_game(game, 0)
    given = [state for state in history if state.current_player() >= 0][-2:]
    before = list(batch.states)
    for where in ([6, 1], np.isin(range(8), [1, 6])):
        step = batch.reset(where=where, states=[given[0], given[1].to_text()])
        first, second = where if isinstance(where, list) else (1, 6)
        before[first], before[second] = given
        assert list(batch.states) == before
        assert np.array_equal(step.observation, batch.states.observe())
    for states, complaint in [(last, "over"), (given, "2 states cannot start 8"), ("x", "state 0")]:
        with pytest.raises(kiddfly.InputError, match=complaint):
            batch.reset(states=states, seed=5)
    assert list(batch.states) == before
    batch.reset(states=game.states(8))
    assert (batch.states.current_player() == 0).all()


def test_a_given_state_that_chance_ends_is_reported_by_reset():
    game = variant(kiddfly.load_game("freshwater_fly_v1"), max_rounds=1, reward="score")
    text = (
        "freshwater_fly_v1 phase=fish stage=used cast=1.1 river=1.1:brook/green tile1=blue "
        "p0.fly=blue p0.finesse=0"
    )
    step = BatchEnv(game, 1, seed=0).reset(states=text)
    assert step.truncated[0]
    assert step.rewards.tolist() == [[1, -1]]


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods()[:2])
def test_it_survives_a_new_process(method):
    batch, context = started("quedah_merchant_v0", steps=5, threads=2), multiprocessing.get_context
    results = context(method).Queue()
    child = context(method).Process(target=run_and_report, args=(batch, results), daemon=True)
    child.start()
    assert results.get(timeout=120) == run(batch, 10)
    child.join()


def run_and_report(batch, results):
    results.put(run(batch, 10))


def test_two_batches_on_two_threads(game):
    expected = [run(started(game, 64, seed=seed), 50) for seed in range(2)]
    batches = [started(game, 64, seed=seed, threads=2) for seed in range(2)]
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(run, batches, [50, 50])) == expected


def test_calls_before_reset_say_so():
    batch = BatchEnv("loyal_captain_v0", 2, seed=0)
    for call in (batch.random_actions, batch.save, lambda: batch.reset(where=[0]), batch.observe):
        with pytest.raises(RuntimeError, match="reset"):
            call()
    assert run(started("loyal_captain_v0", 2), 3) == run(
        reset(pickle.loads(pickle.dumps(batch))), 3
    )


def test_with_no_seed_each_batch_and_each_workers_copy_plays_its_own_games():
    sent = pickle.dumps(BatchEnv("loyal_captain_v0", 8))
    batches = [pickle.loads(sent), pickle.loads(sent), BatchEnv("loyal_captain_v0", 8)]
    assert len({repr(run(reset(batch), 5)) for batch in batches}) == 3
    assert run(pickle.loads(pickle.dumps(batches[0])), 5) == run(batches[0], 5)


def reset(batch):
    batch.reset()
    return batch


@pytest.mark.parametrize("threads", [1, 2])
def test_observations_in_reused_buffers_are_the_same(threads):
    plain = kiddfly.BatchEnv("freshwater_fly_v1", 1001, seed=0)
    reusing = kiddfly.BatchEnv("freshwater_fly_v1", 1001, seed=0, threads=threads, copy=False)
    steps = plain.reset(), reusing.reset()
    for _ in range(30):
        assert (steps[0].observation == steps[1].observation).all()
        actions = plain.random_actions()
        steps = plain.step(actions), reusing.step(actions)


@pytest.mark.parametrize("reuses", [False, True])
def test_final_observations_are_the_same_whenever_they_are_first_read(reuses):
    game = kiddfly.load_game("loyal_captain_v0", max_turns=5)
    eager, late = started(game), started(game, copy=not reuses)
    for batch in (eager, late):
        for _ in range(2):
            batch.step(batch.random_actions())
        batch.reset(where=[3])
    expected, kept = [], []
    for number in range(12):
        expected.append(eager.step(eager.random_actions()).final_observation)
        kept.append(late.step(late.random_actions()))
        if reuses and number == 2:
            held = kept[0].final_observation  # as a tensor of it would be held
        if reuses and number >= 2:
            assert np.array_equal(held, expected[-1])
    assert {final.any(axis=(1, 2)).sum() for final in expected} == {0, 1, 7}
    if not reuses:
        for step in kept:
            step.terminated[:] = step.truncated[:] = True  # the arrays are the caller's
        assert all(map(np.array_equal, [step.final_observation for step in kept], expected))


def test_a_step_is_a_named_tuple_of_plain_arrays():
    batch = started(kiddfly.load_game("loyal_captain_v0", max_turns=1))
    ways = [
        lambda step: step[-1],
        lambda step: step[5:][1],
        lambda step: [*step][6],
        lambda step: step._asdict()["final_observation"],
        lambda step: step._replace(player=None).final_observation,
        lambda step: copy.deepcopy(step).final_observation,
        lambda step: pickle.loads(pickle.dumps(step)).final_observation,
    ]
    for way in ways:
        final = way(step := batch.step(batch.random_actions()))
        assert type(final) is np.ndarray
        assert final.any(axis=2).all()
        assert np.array_equal(final, step.final_observation)
    assert isinstance(step, tuple)
    assert repr(step).startswith("BatchStep(observation=array(")
    assert step.final_observation is step.final_observation


def test_final_observations_take_no_memory_until_they_are_read():
    batch = started("freshwater_fly_v1", 1, players=4)
    batch.step(batch.random_actions())  # so that no compiling is counted
    tracemalloc.start()
    step = (batch := started(batch.game, 500, copy=False)).step(batch.random_actions())
    gc.collect()
    before, size = tracemalloc.get_traced_memory()[0], step.final_observation.nbytes
    tracemalloc.stop()
    assert before < 0.6 * size


def interrupt(*_):
    raise KeyboardInterrupt


def test_after_an_interrupted_reset_no_action_of_the_old_positions_is_played(monkeypatch):
    batch = started("loyal_captain_v0", steps=9)
    actions = batch.random_actions()
    with monkeypatch.context() as patch:
        patch.setattr(Episodes, "play", interrupt)
        with pytest.raises(KeyboardInterrupt):
            batch.reset(states=batch.game.new_initial_state())
    with pytest.raises(kiddfly.IllegalActionError):
        batch.step(actions)
    assert batch.step(batch.observe().action_mask.argmax(axis=1)).player.all()


def test_final_observations_are_whole_after_an_interrupted_read(monkeypatch):
    batch = started(kiddfly.load_game("loyal_captain_v0", max_turns=1))
    step = batch.step(batch.random_actions())
    with monkeypatch.context() as patch:
        patch.setattr(FinalObservations, "of", interrupt)
        with pytest.raises(KeyboardInterrupt):
            _ = step.final_observation
    assert step.final_observation.any(axis=2).all()
