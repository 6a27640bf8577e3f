"""What users stored with a release opens, whole, and goes on as it did there."""

import pickle
import tarfile

import numpy as np
import pytest

from tests.helpers import DATA, ROOT, run_python
from tests.release import facts, files, objects, objects_2
from tests.release.play import FLY
from tests.release.stored import (
    RELEASE_1,
    RELEASE_2,
    assert_as_released,
    case,
    expected,
    pickles,
    unpack_files,
)

SAMPLES = {RELEASE_1: objects.SAMPLES, RELEASE_2: objects_2.SAMPLES}


@pytest.fixture(autouse=True)
def empty_folder(command):
    """The fixture `command` also undoes what running a command changes in this process."""


each_pickle = pytest.mark.parametrize(
    ("release", "name"),
    [case(release, name, release) for release, samples in SAMPLES.items() for name in samples],
)


def assert_goes_on(release, name, opened):
    assert_as_released(expected(release, "pickles")[name], SAMPLES[release][name].use(opened))


@each_pickle
def test_a_pickle_goes_on_as_its_object_did(release, name):
    assert_goes_on(release, name, pickle.loads(pickles(release)[name]))


@pytest.mark.slow
@each_pickle
def test_so_does_one_that_was_opened_and_saved_again(release, name):
    assert_goes_on(release, name, pickle.loads(pickle.dumps(pickle.loads(pickles(release)[name]))))


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in objects.SAMPLES if name not in objects.MEASURED])
def test_so_does_a_pickle_of_the_same_object_made_today(name):
    assert_goes_on(RELEASE_1, name, pickle.loads(pickle.dumps(objects.SAMPLES[name].make())))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("release", "name"),
    [
        case(RELEASE_1, "Decisions", RELEASE_1),
        case(RELEASE_2, "Deck", RELEASE_2),
        case(RELEASE_2, "GameRecord fly_v0", RELEASE_2),
    ],
)
def test_a_pickle_opens_in_a_process_that_has_not_imported_kiddfly(release, name, tmp_path):
    (tmp_path / "old").write_bytes(pickles(release)[name])
    program = (
        "import pathlib, pickle, sys; assert 'kiddfly' not in sys.modules; "
        "opened = pickle.loads(pathlib.Path('old').read_bytes()); "
        "pathlib.Path('new').write_bytes(pickle.dumps(opened))"
    )
    finished = run_python("-c", program, cwd=tmp_path, PYTHONPATH=str(ROOT))
    assert finished.returncode == 0, finished.stderr
    assert_goes_on(release, name, pickle.loads((tmp_path / "new").read_bytes()))


@pytest.mark.parametrize("name", [case(RELEASE_2, name) for name in files.FILES])
def test_a_file_opens_and_goes_on(name, tmp_path):
    unpack_files(tmp_path)
    assert_as_released(expected(RELEASE_2, "files")[name], files.FILES[name].use(name, FLY))


def test_every_stored_sample_is_used():
    for release, samples in SAMPLES.items():
        assert pickles(release).keys() == expected(release, "pickles").keys() == samples.keys()
    assert expected(RELEASE_2, "files").keys() == files.FILES.keys() | files.RUNS.keys()


def test_a_changed_fact_is_noticed_and_rounding_is_not():
    def differences(old, new):
        return facts.differences(facts.plain(old), facts.plain(new))

    inputs = np.random.default_rng(0).normal(size=(200, 500))
    assert not differences(inputs, inputs.astype(np.float32))
    assert not differences(inputs.astype(np.int8), inputs.astype(np.int8).astype(np.float32))
    assert not differences({"kept": 1}, {"kept": 1, "gained": 2})
    assert differences({"kept": 1, "lost": None}, {"kept": 1})
    assert differences([1, 2], [1, 2, 3])
    for old in (inputs, inputs.round()):
        changed = old.copy()
        changed[7, 9] += 1
        assert differences(old, changed)
        assert differences(old, old[::-1])


@pytest.mark.slow
def test_the_same_objects_open_from_pickles_of_version_4():
    """If this fails, an attribute has changed with no new version and no migration."""
    with tarfile.open(DATA / "formats" / "pickles_4.tar.xz") as archive:
        for member in archive:
            found = SAMPLES[RELEASE_2][member.name].use(pickle.load(archive.extractfile(member)))
            assert_as_released(expected(RELEASE_2, "pickles")[member.name], found)
