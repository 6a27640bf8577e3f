"""The release's documented programs and names, and the steps that upgrade them."""

import pkgutil
import re
import shlex

from tests.helpers import ROOT
from tests.release.stored import RELEASE_2

STORED = RELEASE_2 / "manual"
PAGES = sorted(page.relative_to(STORED).as_posix() for page in STORED.rglob("*.md"))

UPGRADES = {
    r"freshwater_fly_v0": "freshwater_fly_v1",
    r"FreshwaterFly-v0": "FreshwaterFly-v1",
    r"(?:[\w.]+\.)?with_features\((.+)\)\)": r"\1, features=True)",
    r"(?m)^ +(countdown|other_versions) = .*\n": "",  # `turn_counter` now declares the countdown
    r"baseline\.values\((.+?)\.observation\(0\)\)": (
        r"baseline.analyse(kiddfly.policies.Decisions(\1)).values[0]"
    ),
}
"""Each break that CHANGELOG.md announces, as the edit that a user makes."""

WITHDRAWN = {"kiddfly.training.with_features", "kiddfly.authoring.Definition.observation_of"}


def upgraded(text):
    for pattern, replacement in UPGRADES.items():
        text = re.sub(pattern, replacement, text)
    return text


def missing_names(are_wanted):
    def exists(name):
        try:
            pkgutil.resolve_name(upgraded(name))
        except (ImportError, AttributeError):
            return False
        return True

    names = set((RELEASE_2 / "names.txt").read_text().split()) - WITHDRAWN
    wanted = sorted(filter(are_wanted, names))
    assert wanted
    return [name for name in wanted if not exists(name)]


def programs_in(text):
    """A page cut down to its code, its data files and its `kiddfly` commands."""
    kept = []
    for language, block in re.findall(r"```(python|py|toml|sh)\n(.*?)```", text, re.DOTALL):
        if language == "sh":
            lines = (
                line.rpartition("&& ")[2]
                for line in block.replace("\\\n", "").splitlines(keepends=True)
            )
            block = "".join(line for line in lines if line.startswith("kiddfly "))
        kept += [f"```{language}\n{block}```\n"] * bool(block)
    return "\n".join(kept)


def stored(page):
    return upgraded((STORED / page).read_text("utf-8"))


def is_in_todays_manual(page):
    """Then the tests of today's manual run these same programs."""
    return (ROOT / page).exists() and programs_in((ROOT / page).read_text("utf-8")) == stored(page)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", stored(page), re.DOTALL)


def commands(page):
    """The words of each, after `kiddfly`."""
    lines = "".join(blocks(page, "sh")).splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines]
