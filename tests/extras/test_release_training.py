"""The release's training folders resume, and the programs in its manual that need torch run."""

import pytest

from tests.release import manual
from tests.release.files import RUNS
from tests.release.play import FLY
from tests.release.stored import RELEASE_2, assert_as_released, case, expected, unpack_files

HALF_PRECISION = 2e-3  # a run's weights files are float16, and its checkpoint is not


@pytest.mark.parametrize("name", [case(RELEASE_2, name) for name in RUNS])
def test_a_run_resumes_under_its_own_command(name, command, tmp_path):
    unpack_files(tmp_path)
    found = RUNS[name].use(name, FLY)
    assert_as_released(expected(RELEASE_2, "files")[name], found, tolerance=HALF_PRECISION)


def training_commands(page):
    return [words for words in manual.commands(page) if words[0] == "train"]


@pytest.mark.parametrize("page", [page for page in manual.PAGES if training_commands(page)])
def test_the_training_commands_of_a_page_run(page, command):
    if manual.is_in_todays_manual(page):
        pytest.skip("test_train.py runs the same commands")
    for number, words in enumerate(training_commands(page)):
        command(*words, "--decisions", 1, "--set=steps=2", "--games", 0, "--out", number)


def test_the_torchrl_program_runs():
    if manual.is_in_todays_manual("docs/training.md"):
        pytest.skip("test_trainers.py runs the same program")
    [code] = manual.blocks("docs/training.md", "py")
    exec(code, scope := {})
    frames = scope["frames"]
    assert frames["action_mask"].gather(-1, frames["action"][..., None]).all()
