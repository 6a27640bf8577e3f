"""Where points came from, and who won by what, in plain words."""

from collections.abc import Iterator
from typing import Any

from fly_envs.components import FISH_COLOURS
from fly_envs.rules.scoring import TIE_BREAKS
from fly_envs.rules.state import FIRST_COLOUR_ITEM
from fly_envs.text.scene import Scene
from fly_envs.text.words import goal_text
from kiddfly.authoring import Event, counted, listed


def points(was: Scene, now: Scene) -> Iterator[Event]:
    """Those from fish and goals. The Silent Angler's misses are told with its casts."""
    for seat, breakdowns in enumerate(zip(was.breakdowns, now.breakdowns, strict=True)):
        if breakdowns[0] == breakdowns[1]:
            continue
        old, new = map(_by_source, breakdowns)
        changes = {source: new[source] - old.get(source, 0) for source in new}
        score = breakdowns[0]["score"]
        for (_, source), change in changes.items():
            if change:
                score += change
                yield scored(now, seat, change, source, score)


def scored(scene: Scene, seat: int, change: int, source: str, score: int) -> Event:
    deed = f"{'scores' if change > 0 else 'loses'} {counted(abs(change), 'point')} for {source}"
    return Event("points", seat, f"{scene.name_of(seat)} {deed}, and has {score}.")


def _by_source(breakdown: dict[str, Any]) -> dict[tuple[str, str], int]:
    sources = {("", "the fish"): sum(fish["points"] for fish in breakdown["fish"])}
    for goal in breakdown["goals"]:
        key = goal["source"], f'the goal "{goal_text(goal["goal"])}"'
        sources[key] = sources.get(key, 0) + goal["points"]
    return sources


def end(scene: Scene) -> Event:
    winners, seats = scene.winners(), range(len(scene.breakdowns))
    tallies = " ".join(_tally(scene, seat) for seat in seats)
    if not winners:
        return Event("end", None, f"The round limit is reached, so nobody wins. {tallies}")
    names = [scene.name_of(seat, first=seat == winners[0]) for seat in winners]
    result = f"{' and '.join(names)} {'wins' if len(winners) == 1 else 'share the win'}"
    finisher = scene.name_of(int(scene.state.finisher), first=False)
    cause = f"The game ends with the round in which {finisher} landed a seventh fish."
    text = f"{result} {_margin(scene, winners)}. {cause} {tallies}"
    return Event("end", winners[0] if len(winners) == 1 else None, text)


def _margin(scene: Scene, winners: list[int]) -> str:
    anglers = scene.state.anglers[: len(scene.breakdowns)]
    best = anglers[winners[0]]
    top = counted(int(best.score), "point")
    if len(winners) > 1:
        return f"on {top}, with equal numbers of fish of each colour"
    tied = [each for each in anglers if each.score == best.score]
    if len(tied) == 1:
        return f"with the highest score, {top}"
    for colour in TIE_BREAKS:
        item = FIRST_COLOUR_ITEM + colour
        if len(tied := [each for each in tied if each["items"][item] == best["items"][item]]) == 1:
            break
    return f"a tie on {top}, by having more {FISH_COLOURS[colour]} fish"


def _tally(scene: Scene, seat: int) -> str:
    breakdown = scene.breakdowns[seat]
    parts = [
        f"{sum(fish['points'] for fish in breakdown['fish'])} for {len(breakdown['fish'])} fish",
        f"{sum(goal['points'] for goal in breakdown['goals'])} for goals",
    ]
    if misses := breakdown.get("misses"):
        parts.append(f"{misses['points']} for {counted(misses['casts'], 'cast')} with no hit")
    return f"{scene.name_of(seat)} has {breakdown['score']}: {listed(parts)}."
