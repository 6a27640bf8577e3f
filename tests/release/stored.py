"""Where the releases' samples are, and how to read them."""

import json
import tarfile
import zipfile
from functools import cache

import pytest

from tests.helpers import DATA
from tests.release import facts

RELEASE_1, RELEASE_2 = DATA / "release_1", DATA / "release_2"


@cache
def expected(release, name):
    return json.loads((release / f"{name}.json").read_text("utf-8"))


@cache
def pickles(release):
    if release == RELEASE_1:
        with zipfile.ZipFile(release / "pickles.zip") as archive:
            return {name: archive.read(name) for name in archive.namelist()}
    return archived("pickles")


@cache
def archived(name):
    with tarfile.open(RELEASE_2 / f"{name}.tar.xz") as archive:
        return {member.name: archive.extractfile(member).read() for member in archive}


def unpack_files(folder):
    for name, contents in archived("files").items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents)


def is_fly_v0(release, name):
    return name.endswith(" fly") if release == RELEASE_1 else "fly_v0" in name


def case(release, name, *values):
    """The solo game is slow because few other tests share its kernels."""
    is_slow = "solo" in name or "large" in name
    marks = [pytest.mark.slow] * is_slow
    return pytest.param(*values, name, marks=marks, id="-".join([release.name, name]))


def assert_as_released(released, found, **settings):
    differences = facts.differences(released, facts.plain(found), **settings)
    assert not differences, "\n".join(differences)
