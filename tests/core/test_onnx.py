"""An ONNX file plays wherever a weights file does, and a bad one is refused."""

import io
import json
import os
import pickle
import sys
import warnings

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import kiddfly
from kiddfly import DataFileError, InputError
from kiddfly.arena import ArenaResult, arena
from kiddfly.policies import Decisions, OnnxNetwork, guided_search, load_policy
from tests.core.test_guided import random_network
from tests.helpers import CAPTAIN_MLP, DATA, midgame, run_python, variant
from tests.onnx_graphs import floats, graph_of, linear, model_of, node

CAPTAIN = kiddfly.load_game("loyal_captain_v0")
WHEEL = variant(CAPTAIN, deck="wheel")


def twins(game):
    """Where the game has a choice of rewards, their values count points."""
    scoring = variant(game, reward="score") if "reward" in game.options else game
    network = load_policy(CAPTAIN_MLP, game) if game == CAPTAIN else random_network(scoring)
    return network, OnnxNetwork(network.game, graph_of(network), temperature=network.temperature)


@pytest.fixture
def saved(tmp_path):
    twins(CAPTAIN)[1].replace(command="made so").save(path := tmp_path / "net.onnx")
    return path


def assert_judge_alike(one, other, batch):
    found, wanted = one.analyse(batch), other.analyse(batch)
    assert found.action_weights == pytest.approx(wanted.action_weights, abs=1e-3)
    assert found.values == pytest.approx(wanted.values, abs=1e-3)


def test_it_judges_and_searches_as_the_same_weights_file_does(game, tmp_path):
    network, twin = twins(game)
    twin.save(path := tmp_path / "NET.ONNX")
    loaded, batch = load_policy(path, network.game), midgame(game, 20)
    assert loaded.value_unit == network.value_unit
    assert_judge_alike(loaded, network, batch)
    if game.id == CAPTAIN.id:  # each game compiles its own search
        searches = [load_policy(f"guided:8:{file}", game) for file in (path, CAPTAIN_MLP)]
        assert_judge_alike(*searches, batch)


@pytest.mark.parametrize("limit", [40, 4000])
def test_it_is_retimed_under_another_limit(limit):
    network, twin = twins(CAPTAIN)
    batch = midgame(variant(CAPTAIN, max_turns=limit))
    assert_judge_alike(twin, network, batch)
    assert twin.replace(any_limit=True).analyse(batch).values != pytest.approx(
        twin.analyse(batch).values
    )


def test_a_result_does_not_depend_on_the_batch():
    twin, batch = twins(CAPTAIN)[1], midgame(CAPTAIN, 300)
    together = guided_search(batch, twin, 4)
    for row in (0, 7, 299):
        alone = guided_search(Decisions(batch.states[row], batch.seed[[row]]), twin, 4)
        assert np.array_equal(alone.action_weights[0], together.action_weights[row])


def test_it_reads_each_rows_own_constants_as_the_type_that_it_declares():
    inputs = [floats("observation", ["n", 170]), floats("step_index", ["n", 2, 96])]
    nodes = [
        node("Flatten", ["step_index"], ["flat"]),
        node("Gather", ["flat", "some"], ["logits"], axis=1),
    ]
    graph = model_of(nodes, inputs, ["logits"], some=np.arange(96, 150))
    batch = midgame(pool := [CAPTAIN, WHEEL])
    edges = np.stack([game.constants["step_index"][1, :54] for game in pool])[batch.pool_index]
    found = OnnxNetwork(pool, graph.SerializeToString()).as_model.predict(batch)
    assert np.array_equal(found, edges)
    assert len(np.unique(edges, axis=0)) == 2


def test_its_metadata_holds_the_game_the_box_the_unit_and_the_command(tmp_path):
    twin = twins(kiddfly.load_game("freshwater_fly_v1"))[1].replace(command="made so")
    twin.save(path := tmp_path / "fly.onnx")
    about = json.loads({each.key: each.value for each in onnx.load(path).metadata_props}["kiddfly"])
    assert (about["game"], about["command"]) == ("freshwater_fly_v1", "made so")
    assert (about["value_unit"], about["options"]) == ({"reward": "score"}, twin.game.plain_options)
    assert OnnxNetwork.load(path).game == twin.game


def test_the_samples_open():
    sample = OnnxNetwork.load(DATA / "formats" / "model_1.onnx")
    pickled = pickle.loads((DATA / "formats" / "onnx_network_4.pickle").read_bytes())
    values = sample.analyse(Decisions(CAPTAIN.new_initial_state())).values
    assert values == pytest.approx(np.array([[-2.006835, 2.52352]]), abs=1e-5)
    assert sample.digest() == pickled.digest()
    assert sample.digest().startswith("sha256:ac2e4f7fe0a774cdc0d7")


def test_its_digest_follows_its_play_alone(saved):
    network = OnnxNetwork.load(saved)
    network.replace(command="other").save(saved)
    assert OnnxNetwork.load(saved).digest() == pickle.loads(pickle.dumps(network)).digest()
    others = network.replace(temperature=3), network.replace(graph=linear().SerializeToString())
    assert len({each.digest() for each in (network, *others)}) == 3


def test_it_knows_its_game_and_its_deck(saved):
    with pytest.raises(DataFileError, match="trained on the deck galley"):
        load_policy(saved, WHEEL)
    with pytest.raises(DataFileError, match="is for loyal_captain_v0"):
        load_policy(saved, "quedah_merchant_v0")
    assert load_policy(saved, [CAPTAIN, WHEEL]).pooled


def test_an_arena_plays_it_in_processes_and_notices_a_change(saved, tmp_path):
    names, out = ["random", str(saved), f"guided:2:{saved}"], tmp_path / "games.jsonl"
    here = arena(CAPTAIN, names, 4, out=out)
    there = arena(CAPTAIN, names, 4, workers=2, processes=True)
    assert [list(each.returns) for each in here.games] == [
        list(each.returns) for each in there.games
    ]
    OnnxNetwork.load(saved).replace(temperature=9).save(saved)
    with pytest.raises(DataFileError, match=r"net\.onnx has changed"):
        arena(CAPTAIN, names, 8, out=out)
    assert len(ArenaResult.load(out).games) == len(here.games)


def test_the_other_commands_and_gymnasium_take_it(saved, command, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO())
    assert "net.onnx" in command("grade", CAPTAIN.id, saved, "--positions", 5)
    command("play", CAPTAIN.id, "--against", saved, "--seat", 1, "--save", "game.json")
    command("replay", "game.json", "--html", "a.html", "--analyse", f"guided:2:{saved}")
    env = kiddfly.GymEnv(CAPTAIN, opponent=str(saved), seat=1)
    assert env.reset(seed=0)[0][:108].sum() == 1


def test_a_file_from_elsewhere_plays_with_a_warning_until_it_is_labelled(tmp_path):
    onnx.save(linear(), path := tmp_path / "other.onnx")
    with pytest.warns(UserWarning, match="only its shapes are checked"):
        policy = load_policy(path, WHEEL)
    assert policy.analyse(midgame(WHEEL)).values is None
    with pytest.raises(DataFileError, match="does not say which game"):
        OnnxNetwork.load(path)
    OnnxNetwork(WHEEL, path).save(path)
    with warnings.catch_warnings(action="error"):
        assert load_policy(path, WHEEL).digest() == policy.digest()
    with pytest.raises(DataFileError, match="an output named values"):
        load_policy(f"guided:4:{path}", WHEEL)


@pytest.mark.parametrize("rows", [1, 32, 64])
def test_a_batch_of_a_fixed_size_gives_the_same(rows):
    fixed, free = (OnnxNetwork(CAPTAIN, linear(rows=n).SerializeToString()) for n in (rows, "n"))
    assert fixed.probabilities(batch := midgame(CAPTAIN)) == pytest.approx(
        free.probabilities(batch), abs=1e-5
    )


def test_a_model_may_rule_actions_out():
    ruled_out = [node("Mul", ["sum", "sum"], ["square"]), node("Sign", ["square"], ["one"])]
    ruled_out += [node("Sub", ["one", "one"], ["zero"]), node("Log", ["zero"], ["logits"])]
    batch = midgame(CAPTAIN)
    found = OnnxNetwork(CAPTAIN, linear(then=ruled_out).SerializeToString()).probabilities(batch)
    assert found == pytest.approx(batch.action_mask / batch.action_mask.sum(1, keepdims=True))


def referring_to_a_file(where):
    tensor = numpy_helper.from_array(np.zeros(54, "f4"), "secret")
    onnx.external_data_helper.set_external_data(tensor, "secret.bin")
    tensor.ClearField("raw_data")
    constant = node("Constant", [], ["bias"], value=tensor)
    branch = helper.make_graph([constant], "branch", [], [floats("bias")])
    made = {
        "node": constant,
        "branch": node("If", ["yes"], ["bias"], then_branch=branch, else_branch=branch),
    }
    model = linear(
        then=[*filter(None, [made.get(where)]), node("Add", ["sum", "bias"], ["logits"])]
    )
    if where == "weights":
        model.graph.initializer.append(tensor)
    return model


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (linear(size=171), r"shape \['n', 171\], but loyal_captain_v0 needs \[n, 170\]"),
        (linear(rows=10**9), "batch's size must be a whole number from 1 to 4096"),
        (linear(actions=55), r"logits must have the shape \[3, 54\], not \[3, 55\]"),
        (linear(source="input"), "an input 'input'; those of loyal_captain_v0 are observation, "),
        (linear(target="out"), "an output named logits, and has only out"),
        (linear(fill=np.nan), "logits must be finite, not nan"),
        (linear(then=[node("RandomNormalLike", ["sum"], ["logits"])]), "its outputs are random"),
        (linear(then=[node("Mine", ["sum"], ["logits"])]), "onnxruntime cannot load it: .*Mine"),
        *[
            (referring_to_a_file(each), "kept in another file")
            for each in ("weights", "node", "branch")
        ],
    ],
)
def test_a_wrong_graph_is_refused(model, message, tmp_path, capfd):
    (path := tmp_path / "bad.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(DataFileError, match=f"bad.onnx: .*{message}"):
        load_policy(path, CAPTAIN)
    assert capfd.readouterr() == ("", "")


def test_any_damage_is_refused(tmp_path):
    OnnxNetwork(CAPTAIN, linear().SerializeToString()).save(path := tmp_path / "net.onnx")
    good, rng = path.read_bytes(), np.random.default_rng(0)
    places = [*rng.integers(len(good), size=30), *range(len(good) - 400, len(good), 7)]
    flipped = [good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :] for at in places]
    for contents in [b"", b"PK", good + good, good[:-84], *flipped, *[good[:at] for at in places]]:
        path.write_bytes(contents)
        with pytest.raises(DataFileError, match="damaged"):
            load_policy(path, CAPTAIN)


def test_what_is_no_file_too_large_or_too_new_is_refused(saved, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("kiddfly.models.onnx_file.FORMAT", 2)
        OnnxNetwork.load(saved).save(tmp_path / "new.onnx")
    os.truncate(saved, 10**9 + 1)
    (tmp_path / "folder.onnx").mkdir()
    for name, message in [
        ("net", "over 1 GB"),
        ("new", "newer"),
        ("folder", "not a plain"),
        ("no", "cannot be read"),
    ]:
        with pytest.raises(DataFileError, match=message):
            load_policy(str(tmp_path / f"{name}.onnx"), CAPTAIN)


def test_an_observation_of_another_size_never_reaches_compiled_code():
    batch = midgame(variant(CAPTAIN, max_turns=40))
    batch.observation = batch.observation[:, :100]
    with pytest.raises(InputError, match="observations must have shape"):
        twins(CAPTAIN)[1](batch)


def test_telemetry_is_off_before_onnxruntime_loads(saved, monkeypatch):
    code = f"import sys, kiddfly; kiddfly.policies.load_policy({str(saved)!r}, {CAPTAIN.id!r})"
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    watch = """import os, sys
sys.addaudithook(lambda event, what: event == "import" and what[0] in ("onnxruntime", "torch")
    and (print(what[0], os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True), os._exit(0)))
"""
    assert run_python("-c", watch + code).stdout == "onnxruntime 1\n"


def test_the_extra_is_named_if_it_is_missing(saved, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(InputError, match='needs the extra "onnx"'):
        load_policy(saved, CAPTAIN)
