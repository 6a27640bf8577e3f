"""Position text: the samples of the first release, and each way in which it can be wrong."""

import json
import re

import pytest

import kiddfly
from tests.fly.scenarios import (
    GAME,
    GREEN,
    ON_BLACK,
    ON_GREEN,
    THREE_MATCHES,
    expect,
    field,
    load,
    plain,
    position,
    several,
    split,
)
from tests.helpers import DATA, legal

FORMATS = DATA / "formats"
SAMPLES = [
    line.split(" | ")
    for line in (FORMATS / "fly_positions_1.txt").read_text("utf-8").splitlines()
    if not line.startswith("#")
]


@pytest.mark.parametrize(
    ("options", "text", "meaning"), SAMPLES, ids=[split(text)["phase"] for _, text, _ in SAMPLES]
)
def test_a_position_from_the_first_release_keeps_its_meaning(options, text, meaning):
    options = json.loads(options)
    if "components" in options:
        options["components"] = FORMATS / options["components"]
    state = load(**options).state_from_text(text)
    assert (text.split()[0], state.to_text().split()[0]) == ("freshwater_fly_v0", GAME)
    expect(state, text)
    if state.is_terminal():
        assert f"{state.ending()}: {' '.join(f'{r:g}' for r in state.returns())}" == meaning
    else:
        assert legal(state) == set(meaning.split(", "))


def test_the_samples_have_every_phase():
    assert len({split(text)["phase"] for _, text, _ in SAMPLES}) == 14


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("P0.FLY=Gray p1.fly=BLUE dice=6", "p0.fly=grey p1.fly=blue dice=6"),
        ("phase=fly dice=５,２,５", "phase=fly dice=2,5*2"),
        ("phase=fly dice=1 tile1=blue,grey,blue", "phase=fly dice=1 tile1=grey,blue*2"),
        ("phase=fly dice=1 p1.rocks=k,a", "phase=fly dice=1 p1.rocks=A,K piles=1,3,3"),
        (
            "phase=fly dice=1 river=1.1:Dolly-Varden/Black",
            "phase=fly dice=1 river=1.1:dolly_varden/black",
        ),
        (
            f"phase=fly dice=1 p1.landed=salmon/black/3/6,{GREEN}",
            f"phase=fly dice=1 p1.landed={GREEN},salmon/black/3/6",
        ),
    ],
)
def test_spelling_and_order_do_not_change_a_position(typed, clean):
    assert load().state_from_text(f"{GAME} {typed}") == load().state_from_text(f"{GAME} {clean}")


def test_piles_default_to_full_less_the_cards_held():
    assert field(position("p0.rocks=A,B p1.rocks=C,D,E", players=3), "piles") == "0,3,4"


def refused(complaint):
    pattern = f"^not a valid {GAME} position: .*{re.escape(complaint)}"
    return pytest.raises(kiddfly.InputError, match=pattern)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", f"must begin with {GAME}"),
        ("madagascar_v0 reserve=7,7", "not 'madagascar_v0'"),
        (f"{GAME} dice=1 2", "'2' is not of the form key=value"),
        (f"{GAME} die=1 die=2", "die is given twice"),
    ],
)
def test_text_that_is_not_fields_says_why(text, complaint):
    with refused(complaint):
        load().state_from_text(text)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("tile8=blue", "unknown field 'tile8'; the fields are phase, player"),
        ("p2.fly=blue", "unknown field 'p2.fly'"),
        ("phase=cast", "phase takes turn, fly, drift"),
        ("player=2", "player must be a whole number from 0 to 1, not 2"),
        ("rounds=101", "rounds must be a whole number from 0 to 100"),
        ("die=7", "die must be a whole number from 0 to 6"),
        ("dice=0", "dice takes 1, 2, 3, 4, 5, 6, not '0'"),
        ("dice=1*0", "dice must be a whole number from 1 to 9"),
        ("tile1=blue*6,blue*5", "tile1 has more than 10 of a kind"),
        ("p0.fly=pink", "p0.fly takes orange, grey, yellow, blue, green, brown"),
        ("p0.finesse=5", "p0.finesse must be a whole number from 0 to 4"),
        ("p0.finesse=-1", "p0.finesse must be a whole number from 0 to 4"),
        ("p0.handle=0", "p0.handle takes 1, 2, 3, 4, 5"),
        ("p0.momentum=6", "p0.momentum takes 1, 2, 3, 4, 5, -"),
        ("p0.rocks=Q", "O, P, not 'Q'"),
        ("p0.rocks=A,a", "p0.rocks lists something twice"),
        ("p0.line=brook/green/9/9", "p0.line takes brook/green/1/2, brook/green/2/3"),
        (f"p0.landed={several(GREEN, 17)}", "p0.landed has more than 16 fish"),
        ("cast=7.1", "cast takes 1.1, 1.2"),
        ("river=1.4:brook/green", "a space in river takes 1.1"),
        ("river=1.1:shark/green", "a fish in river takes brook/green"),
        ("river=2.1:brook/green", "river space 2.1 already has rocks or a fish"),
        ("river=1.1:brook/green,1.1:brown/green", "river space 1.1 already has rocks or a fish"),
        ("piles=3,3", "piles must be 3 numbers"),
        ("piles=4,3,2", "piles must be a whole number from 0 to 3"),
        ("forfeit=1", "only the player to move can forfeit"),
    ],
)
def test_a_wrong_field_is_named_with_its_choices(text, complaint):
    with refused(complaint):
        position(text)


CASTING = f"{THREE_MATCHES} die=0 stage=used cast=3.3"
HOOKED = f"stage=used {ON_GREEN}"
SETUP = "dice=- p0.fly=- p1.fly=- p0.board=- p1.board=-"

IMPOSSIBLE = {
    "more than the components have": [
        "river=1.1:salmon/green",
        "river=1.1:salmon/black,1.2:salmon/black",
        "river=1.1:salmon/black p1.landed=salmon/black/3/6",
        f"p1.landed={several(GREEN, 2)} {ON_GREEN}",
    ],
    "do not come to 10": ["tile1=blue*4 discards=blue*4 p1.tokens=blue*3"],
    "rock cards held and those in the piles": [
        "piles=2,3,3",
        "p0.rocks=A piles=3,3,3",
        "p0.rocks=A p1.rocks=A",
        "p0.rocks=A,B,C,D,E,F,G,H,I,J",
    ],
    "a reel board of their own": ["p0.board=2", "p1.board=-", f"phase=board {SETUP} p1.board=1"],
    "a momentum tile is held twice": [
        "p0.momentum=1 p1.momentum=1",
        "p0.momentum=1 momentum=resolving",
        "phase=fly momentum=resolving",
    ],
    "a reel does not fit the fish on its line": [
        f"p0.line={GREEN}",
        f"{ON_GREEN} p0.laps=2",
        "p0.laps=1",
        "p0.handle=2",
        "p0.drag=1",
        f"phase=momentum {ON_BLACK}",
    ],
    "do not fit one round": [
        "dice=-",
        "dice=1*8",
        "dice=1*7 die=1",
        "dice=1*7 stage=used p0.finesse=2",
        "dice=1*6 p1.total=7",
        "phase=roll dice=1*7",
        "phase=roll p0.total=1",
        "phase=hatch",
    ],
    "the finisher does not fit": ["finisher=0", "phase=finished rounds=1 dice=-"],
    "max_rounds": ["rounds=100", "phase=truncated rounds=99 dice=-"],
    "do not fit this phase of a turn": [
        "p0.fly=-",
        "phase=fly p0.fly=- die=1",
        f"p1.line={GREEN} p1.laps=1 p1.fly=-",
        "stage=taken",
        "stage=used die=3",
        "phase=roll die=3",
        "skills_used=A",
        "skills_used=K p0.rocks=K",
        f"die=3 stage=committed {ON_GREEN}",
        "extra_strikes=1",
        f"die=3 extra_drifts=1 {ON_GREEN}",
        f"phase=fly {ON_GREEN}",
    ],
    "the cast does not fit": [
        "cast=3.3",
        "misses=1",
        "phase=drift cast=3.3 drifts=1",
        f"phase=drift {CASTING} draws=1",
        f"phase=drift {CASTING} {ON_GREEN}",
        f"phase=drift {CASTING} misses=1 extra_strikes=1",
        f"phase=strike {CASTING}",
        f"phase=strike {CASTING} draws=1 tile3=grey",
        f"phase=fish {CASTING} misses=1",
        f"phase=fish {CASTING} cast=3.2",
        "phase=restock stage=used",
        f"phase=restock {HOOKED} cast=2.1",
        f"phase=restock {HOOKED} river=1.1:brown/black",
    ],
    "nothing to draw": [
        f"phase=rock {HOOKED} cast=3.3",
        "phase=hatch rounds=1 dice=- tile7=blue*4",
        f"phase=deal {SETUP} p0.board=1",
        f"phase=board {SETUP} p0.board=1 p1.board=2",
    ],
    "which would have happened": ["stage=used", "phase=drift stage=used cast=3.3"],
    "during setup": [
        f"phase=deal {SETUP} {extra}"
        for extra in ["rounds=1", "p0.fly=blue", "p1.tokens=blue", "p0.rocks=A", "p1.momentum=1"]
    ],
}


@pytest.mark.parametrize(
    ("complaint", "text"), [(said, text) for said, texts in IMPOSSIBLE.items() for text in texts]
)
def test_an_impossible_position_says_what_does_not_fit(complaint, text):
    with refused(complaint):
        position(text)


@pytest.mark.parametrize(
    ("landed", "text"), [(7, ""), (7, "finisher=0 phase=roll"), (15, "finisher=0")]
)
def test_seven_fish_need_a_finisher_and_a_last_round_that_they_fit(landed, text):
    cards = several("dace/green/0/0", landed - 2) + "," + several("dace/black/0/0", 2)
    with refused("the finisher does not fit"):
        position(f"p0.landed={cards} {text}", components=plain())
