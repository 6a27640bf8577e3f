"""Networks as policies, and weights files."""

import io
import json
import pickle
import zipfile
from itertools import pairwise

import numpy as np
import pytest

import kidd_envs
import kiddfly
from kiddfly.arena import arena
from kiddfly.policies import Decisions, Features, Network, load_policy
from tests.helpers import DATA, midgame, run_command, variant

CAPTAIN = kiddfly.load_game("loyal_captain_v0")
SAMPLE = DATA / "formats" / "weights_1.npz"
FLOAT32 = {"rel": 1e-6, "abs": 1e-6}
PLACEMENTS = list(range(36, 42))


def random_network(game=CAPTAIN, **settings):
    rng, sizes = (
        np.random.default_rng(0),
        [game.observation_shape[0], 8, game.num_distinct_actions()],
    )
    layers = [(rng.normal(size=(b, a)) / a, rng.normal(size=b)) for a, b in pairwise(sizes)]
    return Network(game, layers, **settings)


def fixed_logits(logits, **settings):
    """It has these logits for the six placements, and far higher ones for all that is illegal."""
    bias = np.full(54, 1000.0)
    bias[PLACEMENTS] = logits
    return Network(CAPTAIN, [(np.zeros((54, *CAPTAIN.observation_shape)), bias)], **settings)


@pytest.mark.parametrize(("activation", "hidden"), [("relu", [4, 0]), ("tanh", np.tanh([4, -3]))])
def test_logits_worked_out_by_hand(activation, hidden):
    reserve = CAPTAIN.observation_parts["reserve"].start
    features = Features(*CAPTAIN.observation_shape, [reserve], [1], [0.5])  # 7 becomes 3
    layers = [([[1], [-1]], [1, 0]), (np.tile([2, 3], (54, 1)), np.arange(54))]
    network = Network(CAPTAIN, layers, features, activation=activation)
    logits = network.logits(CAPTAIN.new_initial_state().observation(0))
    assert logits == pytest.approx(2 * hidden[0] + 3 * hidden[1] + np.arange(54), **FLOAT32)


@pytest.mark.parametrize(
    ("temperature", "weights"),
    [(1, [1, 1, 2, 2, 4, 4]), (0.5, [1, 1, 4, 4, 16, 16]), (0, [0, 0, 0, 0, 1, 1])],
)
def test_legal_actions_are_sampled_by_the_temperature(temperature, weights):
    network = fixed_logits(np.log([1, 1, 2, 2, 4, 4]), temperature=temperature)
    batch, odds = Decisions(CAPTAIN.states(20_000), seed=np.arange(20_000)), np.zeros(54)
    odds[PLACEMENTS] = np.divide(weights, sum(weights))
    assert network.probabilities(batch)[0] == pytest.approx(odds)
    counts = np.bincount(network(batch), minlength=54)
    assert counts / len(batch) == pytest.approx(odds, abs=0.01)
    assert not counts[odds == 0].any()


def test_a_choice_depends_only_on_the_position_and_the_seed(game):
    network, batch = random_network(game), midgame(game)
    alone = [network(Decisions(batch.states[i], batch.seed[[i]]))[0] for i in range(len(batch))]
    assert network(batch).tolist() == alone
    assert batch.action_mask[np.arange(len(batch)), alone].all()


def test_a_network_comes_back_whole_from_a_file_or_a_pickle(game, tmp_path):
    network = random_network(game, activation="tanh", temperature=0.3, command="train 日本")
    network.save(tmp_path / "weights")
    batch = midgame(game)
    for copy in (load_policy(tmp_path / "weights", game), pickle.loads(pickle.dumps(network))):
        assert (copy.game, copy.command) == (game, "train 日本")
        assert (copy.probabilities(batch) == network.probabilities(batch)).all()


def test_a_network_cannot_be_changed_past_its_checks():
    network = random_network()
    with pytest.raises(AttributeError):
        network.temperature = -1
    with pytest.raises(ValueError, match="read-only"):
        network.layers[0][1][0] = np.nan
    with pytest.raises(kiddfly.InputError, match="the network is for loyal_captain_v0"):
        network.replace(game="madagascar_v0")


@pytest.mark.parametrize("file", [SAMPLE, SAMPLE.with_name("weights_3.npz")], ids=["1", "3"])
def test_a_sample_opens(file):
    network = Network.load(file)
    assert network.game == kiddfly.load_game("loyal_captain_v0", deck="wheel", max_turns=99)
    assert (network.activation, network.temperature, network.command) == ("tanh", 0.5, "a sample")
    assert [weight.dtype for weight, _ in network.layers] == [np.float16, np.float32]
    logits = network.logits(network.game.new_initial_state().observation(0))
    assert logits == pytest.approx(2 * np.tanh(4) + 3 * np.tanh(-3) + np.arange(54), **FLOAT32)


def rewritten(tmp_path, about=(), **changes):
    arrays = dict(np.load(SAMPLE))
    arrays["about"] = json.dumps({**json.loads(str(arrays["about"])), **dict(about)})
    arrays = {name: value for name, value in {**arrays, **changes}.items() if value is not None}
    np.savez(tmp_path / "changed.npz", **arrays)
    return tmp_path / "changed.npz"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"about": {"format": 4}}, "format 4 is newer"),
        ({"about": {"game": "chess_v0"}}, "unknown game 'chess_v0'"),
        ({"about": {"options": {"deck": "/etc/passwd"}}}, "deck must hold the file's contents"),
        ({"about": {"activation": "gelu"}}, "activation must be one of relu, tanh"),
        ({"about": {"temperature": -1}}, "temperature must be a number"),
        ({"bias_1": None}, "missing 'bias_1'"),
        ({"weight_1": None, "bias_1": None}, "the last layer must have 54 outputs"),
        ({"weight_1": np.zeros((54, 3))}, r"weight 1 must have shape \(54, 2\), not \(54, 3\)"),
        ({"bias_0": [0, np.nan]}, "bias 0 must be finite"),
        ({"entries": [999]}, "entries must be from 0 to"),
        ({"mean": np.array([print], object)}, "not weights"),
    ],
)
def test_a_wrong_file_is_refused_by_name(tmp_path, changes, message):
    with pytest.raises(kiddfly.DataFileError, match=f"changed.npz: .*{message}"):
        Network.load(rewritten(tmp_path, **changes))


def test_a_damaged_file_is_refused_or_unharmed(tmp_path):
    whole, file, rng = SAMPLE.read_bytes(), tmp_path / "damaged.npz", np.random.default_rng(0)
    original, refused = Network.load(SAMPLE), 0
    batch = midgame(original.game, 2)
    for place in range(0, len(whole), 3):
        flipped = whole[:place] + bytes([whole[place] ^ rng.integers(1, 256)]) + whole[place + 1 :]
        file.write_bytes(whole[:place] if place % 30 == 0 else flipped)
        try:
            assert (Network.load(file).probabilities(batch) == original.probabilities(batch)).all()
        except kiddfly.DataFileError:
            refused += 1
    assert refused > len(whole) / 6


@pytest.mark.parametrize(
    "header",
    [
        "{'descr': '<f4', 'fortran_order': False, 'shape': (2,",
        "{'descr': '<f4', 'fortran_order': False, 'shape': (10000000000000,)}",
        "{'descr': 'nonsense', 'fortran_order': False, 'shape': (2,)}",
        "(" * 500,
    ],
    ids=["cut off", "huge", "no dtype", "deep"],
)
def test_a_bad_array_header_gets_a_message(header, tmp_path):
    member = b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header.encode()
    with zipfile.ZipFile(file := rewritten(tmp_path, bias_0=None), "a") as archive:
        archive.writestr("bias_0.npy", member)
    with pytest.raises(kiddfly.DataFileError, match=r"changed\.npz: "):
        Network.load(file)


def test_other_files_are_told_apart(tmp_path):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("resume/data.pkl", b"")
    (tmp_path / "resume.pt").write_bytes(packed.getvalue())
    for name, message in [("resume.pt", "holds resume/data.pkl"), ("no.npz", "No such"), ("", "")]:
        with pytest.raises(kiddfly.DataFileError, match=f"{message}.*Network.save writes"):
            load_policy(str(tmp_path / name), CAPTAIN)


def test_a_network_refuses_a_game_that_it_does_not_fit():
    network = random_network(kiddfly.load_game("madagascar_v0"))
    for game_id, options, message in [
        ("quedah_merchant_v0", {}, "is for madagascar_v0 with 2 players, not quedah_merchant_v0"),
        ("madagascar_v0", {"players": 3}, "with 2 players, not madagascar_v0 with 3"),
        ("madagascar_v0", {"deck": "wheel"}, "trained on the deck galley"),
    ]:
        game = kiddfly.load_game(game_id, **options)
        with pytest.raises(kiddfly.InputError, match=message):
            load_policy(network, game)
        with pytest.raises(kiddfly.InputError, match=message):
            network(midgame(game))
    assert len(network.replace(game=game)(midgame(game))) == 50
    renamed = {**kidd_envs.load_deck("galley").to_data(), "name": "mine"}
    with pytest.warns(UserWarning, match="trained with opening=1, and may be weaker"):
        assert load_policy(network, variant(network.game, deck=renamed, opening=2)) is network


def test_a_weights_file_enters_the_arena_by_its_path(tmp_path):
    random_network().save(tmp_path / "mine.npz")
    done = run_command(
        "arena", CAPTAIN.id, "random", "mine.npz", "--games=4", "--json", cwd=tmp_path
    )
    assert list(json.loads(done.stdout)["policies"]) == ["random", "mine.npz"]
    done = run_command("arena", "madagascar_v0", "random", "mine.npz", cwd=tmp_path)
    assert "mine.npz: the network is for loyal_captain_v0" in done.stderr


def test_an_arena_reads_the_weights_once(tmp_path):
    random_network().save(file := tmp_path / "mine.npz")
    result = arena(
        CAPTAIN, ["random", file], 40, batch_size=2, progress=lambda *_: file.write_text("")
    )
    assert len(result.games) == 40


def test_tanh_is_as_exact_as_float32():
    features, inputs = Features(170, [0], [0], [1]), np.zeros((4001, 170), np.float32)
    layers = [([[1]], [0]), (np.ones((54, 1)), np.zeros(54))]
    inputs[:, 0] = np.sinh(np.linspace(-6, 6, len(inputs)))
    logits = Network(CAPTAIN, layers, features, activation="tanh").logits(inputs)[:, 0]
    assert logits == pytest.approx(np.tanh(inputs[:, 0].astype(float)), rel=1e-7, abs=0)
