"""The RLlib example. `.ci/run` gives it an environment and a network namespace of its own."""

from tests.extras.loopback import skip_unless_only_loopback
from tests.extras.trainers import EXAMPLES, train_briefly
from tests.helpers import run_python

skip_unless_only_loopback()


def test_two_env_runners_train_three_seats(tmp_path):
    train_briefly(
        "train_rllib.py", "--iterations", "madagascar_v0", "-o", "players=3", cwd=tmp_path
    )


def test_an_illegal_action_in_an_env_runner_would_stop_the_run(tmp_path):
    source = (
        (EXAMPLES / "train_rllib.py")
        .read_text()
        .replace('["action_mask"] == 0', '["action_mask"] < 0')
    )
    (tmp_path / "unmasked.py").write_text(source)
    done = run_python("unmasked.py", "--iterations", 1, "--env-runners", 1, cwd=tmp_path)
    assert done.returncode != 0
    assert "IllegalActionError" in done.stdout + done.stderr
