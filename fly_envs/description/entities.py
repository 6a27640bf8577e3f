"""The game, the anglers, what each die would do for each of them, and their effects."""

import numpy as np

from fly_envs import components as box
from fly_envs.components import COLUMNS, DIE_FACES, HATCH_COLOURS, REEL_SPACES, SEATS
from fly_envs.description import casts, goals
from fly_envs.description.casts import ALL_COLUMNS
from fly_envs.description.goals import POINT
from fly_envs.rules import reel, rounds
from fly_envs.rules.state import (
    FIRST_HATCH_ITEM,
    FISH_TO_FINISH,
    NONE,
    Die,
    Momentum,
    Phase,
    is_in_turn,
    side_up,
    total,
)
from fly_envs.rules.table import EFFECTS
from kiddfly.authoring import (
    Entities,
    Record,
    clipped,
    compiled,
    compiled_once,
    count_bits,
    lowest_bit,
    nonzero_bits,
    spare_like,
    without_lowest_bit,
)

# What a die would do. Worths are in quarters of a point, and odds in quarters too.
_DIE = [
    "pips",
    "has_fish",
    "finesse",
    "steps",
    "lands",
    "lands_with_finesse",
    "steps_after",
    "gains_drag",
    "gains_momentum",
    "gains_finesse",
    "landing_worth",
    "odds",
    "cast_worth",
    "worth_if_nudged",  # by one pip
    "worth_with_any_fly",
]
_GAME = [
    *_DIE,  # the one in hand
    *["in_turn", "dice_left", "last_round", "most_landed", "closing", "miss_points"],
    *["mean_points", "mean_strength", "rocks_left", "fish_left", "free_momentum"],
    *["own_turn", "untaken", "taken", "committed", "used", "to_choose_fly", "to_choose_momentum"],
    *["casting", "drifts_left", "cards_left", "could_strike", "extra_strikes", "extra_drifts"],
    *["hit", "hit_worth", "hit_laps", "hit_strength", "hit_points", "hit_rock", "hit_token"],
    *["dice_this_round", "dice_next_round", "dice_in_all_rounds", "hatch_tokens", "silent_tries"],
]
_ANGLER = [
    *["is_silent", "to_move", "turns_left", "no_turn_left", "last_round", "most_landed"],
    *["lead", "lead_over_mean", "dice_lead", "is_finisher", "landed", "landed_over[4]"],
    *["finesse", "finesse_over[4]", "has_momentum", "skills", "rock_goals"],
    *["has_fish", "laps_left", "last_lap", "steps_left", f"handle[{REEL_SPACES - 1}]", "strength"],
    *["work_left", "drag", "green", "yellow", "line_points", "line_sure", "line_likely"],
    *["lead_if_landed", "landing_rolls"],
    *["promise", "at_risk", "for_finishing", "token_sure", "token_likely", "mean_token"],
    *["best_token", "river_worth", "matching", "matching_next", "cast_worth", "cast_worth_next"],
]
_EFFECT = [
    f"kind[{EFFECTS}]",
    *["amount", "cost", "is_skill", "one_use", "used", "finesse", "has_fish", "strength"],
    *["steps_left", "last_round", "most_landed", "has_die"],
]
_MOST_EFFECTS = 1 + box.ROCK_PILES * (SEATS + 1)
KINDS = [
    Entities("game", 1, 1, _GAME),
    Entities("anglers", SEATS, 1, _ANGLER),
    Entities("dice", SEATS, DIE_FACES, [*_DIE, "count", "to_move", "turns_left", "last_round"]),
    Entities("effects", SEATS, _MOST_EFFECTS, _EFFECT),
]

_HOPES, _RIVER = np.zeros(1, goals.HOPES), np.zeros(1, casts.RIVER)
_QUARTER, _CLOSING_ROUNDS = POINT // 4, 6


@compiled
def _quarters(twelfths: float) -> int:
    return clipped(twelfths / _QUARTER)


@compiled
def _steps_left(angler: Record) -> int:
    return int(angler.laps_left * REEL_SPACES - angler.handle)


@compiled
def _lands(angler: Record, table: Record, pips: int) -> bool:
    steps = reel.reel_steps(pips, reel.strength_on_line(angler, table))
    return steps > 0 and reel.handle_after(angler, table, steps)[0] >= angler.laps_left


@compiled_once
def _describe_die(
    angler: Record,
    table: Record,
    hopes: Record,
    river: Record,
    matching: int,
    pips: int,
    die: Record,
) -> None:
    die.present, die.pips, die.finesse = 1, pips, angler.finesse
    if angler.line == NONE:
        die.odds, worth = casts.plain_cast(river, matching, pips - 1)
        lower = casts.plain_cast(river, matching, max(pips - 2, 0))[1]
        higher = casts.plain_cast(river, matching, min(pips, COLUMNS - 1))[1]
        die.cast_worth = _quarters(worth)
        die.worth_if_nudged = _quarters(max(lower, higher, worth) * (angler.finesse > 0))
        die.worth_with_any_fly = _quarters(casts.plain_cast(river, ALL_COLUMNS, pips - 1)[1])
        return
    steps, card = (
        reel.reel_steps(pips, reel.strength_on_line(angler, table)),
        table.cards[angler.line],
    )
    die.has_fish, die.steps, die.steps_after = 1, clipped(max(steps, 0)), _steps_left(angler)
    die.lands = _lands(angler, table, pips)
    die.lands_with_finesse = _lands(angler, table, min(pips + angler.finesse, DIE_FACES))
    if die.lands_with_finesse:
        die.landing_worth = _quarters(
            card.points * POINT + casts.for_landing(hopes.sure, card.face)
        )
    if die.lands:
        die.steps_after = 0
    elif steps > 0:
        laps, space = reel.handle_after(angler, table, steps)
        die.steps_after = (angler.laps_left - laps) * REEL_SPACES - space
        die.gains_drag = reel.strength_on_line(angler, table) * (space == reel.DRAG_SPACE)
        die.gains_momentum = space == reel.MOMENTUM_SPACE
        die.gains_finesse = space == reel.FINESSE_SPACE


@compiled
def _describe_turn(
    state: Record, table: Record, hopes: Record, river: Record, matching: int, game: Record
) -> None:
    angler, turn, fly = state.anglers[state.player], state.turn, state.cast
    game.untaken, game.taken = turn.stage == Die.UNTAKEN, turn.stage == Die.TAKEN
    game.committed, game.used = turn.stage == Die.COMMITTED, turn.stage == Die.USED
    game.to_choose_fly, game.to_choose_momentum = (
        state.phase == Phase.FLY,
        state.phase == Phase.MOMENTUM,
    )
    game.extra_strikes, game.extra_drifts = turn.extra_strikes, turn.extra_drifts
    if turn.die:
        _describe_die(angler, table, hopes, river, matching, turn.die, game)
    if state.phase in (Phase.STRIKE, Phase.DRIFT):
        under_way = casts.cast_at(
            fly.space, fly.draws_left, fly.drifts_left, turn.extra_strikes, fly.misses
        )
        game.casting, game.finesse, game.cards_left = 1, angler.finesse, under_way.cards
        game.drifts_left = min(fly.drifts_left, under_way.column)
        game.could_strike = _quarters(river.worth[fly.space] * (matching >> under_way.column & 1))
    elif turn.die and angler.line == NONE:
        under_way = casts.new_cast(turn.die - 1, turn.extra_drifts, turn.extra_strikes)
    else:
        return
    odds, worth, laps, strength, points, rock = casts.prospects(
        state, table, river, matching, under_way
    )
    game.hit, game.hit_laps, game.hit_rock = odds * POINT, laps * POINT, rock * POINT
    game.hit_worth, game.hit_points = _quarters(worth), _quarters(points)
    game.hit_strength = strength
    game.hit_token = _quarters(odds * hopes.likely[FIRST_HATCH_ITEM + max(angler.fly, 0)])


@compiled
def _describe_standing(state: Record, table: Record, seat: int, out: Record) -> None:
    angler, best, others, fewest_pips = state.anglers[seat], -(2**31), 0, 127
    for other in range(table.anglers):
        if other != seat:
            rival = state.anglers[other]
            best, others = max(best, rival.score), others + rival.score
            fewest_pips = min(fewest_pips, rival.dice_total)
    out.present, out.is_silent, out.to_move = 1, seat >= table.players, seat == state.player
    out.lead = out.lead_if_landed = clipped(angler.score - best)
    out.lead_over_mean = clipped(2 * (angler.score - others / (table.anglers - 1)))
    out.dice_lead, out.is_finisher = angler.dice_total - fewest_pips, state.finisher == seat
    out.landed, out.finesse = angler.landed_count, angler.finesse
    for level in range(len(out.landed_over)):
        out.landed_over[level] = angler.landed_count >= FISH_TO_FINISH - level
        out.finesse_over[level] = angler.finesse > level
    out.has_momentum = angler.momentum != NONE
    out.skills = count_bits(angler.rocks & table.skill_rocks & ~state.spent_rocks)
    out.rock_goals = count_bits(angler.rocks & ~table.skill_rocks)


@compiled
def _describe_line(angler: Record, table: Record, hopes: Record, out: Record) -> None:
    card, colour = table.cards[angler.line], reel.colour_of(table, angler.line)
    out.has_fish, out.laps_left, out.last_lap = 1, angler.laps_left, angler.laps_left == 1
    out.steps_left, out.strength = _steps_left(angler), reel.strength_on_line(angler, table)
    if angler.handle:
        out.handle[angler.handle - 1] = 1
    out.work_left, out.drag = clipped(out.steps_left * out.strength), angler.drag
    out.green, out.yellow, out.line_points = colour == 0, colour == 2, card.points
    sure = casts.for_landing(hopes.sure, card.face)
    sure += hopes.for_finishing * (angler.landed_count == FISH_TO_FINISH - 1)
    out.line_sure = _quarters(sure)
    out.line_likely = _quarters(casts.for_landing(hopes.likely, card.face))
    out.lead_if_landed = clipped(out.lead + card.points + sure // POINT)
    for pips in range(1, DIE_FACES + 1):
        out.landing_rolls += _lands(angler, table, pips)


@compiled
def _describe_outlook(
    angler: Record, hopes: Record, river: Record, tiles: int, out: Record
) -> None:
    out.promise, out.at_risk = _quarters(hopes.promise), _quarters(hopes.at_risk)
    out.for_finishing = clipped(hopes.for_finishing // POINT)
    if angler.fly != NONE:
        out.token_sure = _quarters(hopes.sure[FIRST_HATCH_ITEM + angler.fly])
        out.token_likely = _quarters(hopes.likely[FIRST_HATCH_ITEM + angler.fly])
    tokens = best_token = fish = now = later = 0
    for item in range(FIRST_HATCH_ITEM, FIRST_HATCH_ITEM + HATCH_COLOURS):
        tokens, best_token = tokens + hopes.likely[item], max(best_token, hopes.likely[item])
    for column in range(COLUMNS):
        fish += river.best[column]
        now += casts.plain_cast(river, tiles, column)[1]
        later += casts.plain_cast(river, tiles >> 1, column)[1]  # once the tiles have moved down
    out.mean_token, out.best_token = _quarters(tokens / HATCH_COLOURS), _quarters(best_token)
    out.matching, out.matching_next = count_bits(tiles & ALL_COLUMNS), count_bits(tiles >> 1)
    out.river_worth = _quarters(fish / COLUMNS)
    out.cast_worth, out.cast_worth_next = _quarters(now / COLUMNS), _quarters(later / COLUMNS)


@compiled
def _describe_effect(effect: Record, angler: Record, has_die: bool, out: Record) -> None:
    """`angler` is its holder's description. A kind that a variant adds has no mark of its own."""
    out.present, out.amount, out.cost, out.has_die = 1, effect.amount, effect.cost, has_die
    if effect.kind <= EFFECTS:
        out.kind[effect.kind - 1] = 1
    out.finesse, out.has_fish, out.strength = angler.finesse, angler.has_fish, angler.strength
    out.steps_left, out.last_round = angler.steps_left, angler.last_round
    out.most_landed = angler.most_landed


@compiled
def _describe_effects(state: Record, table: Record, seat: int, holder: Record, out: Record) -> None:
    angler, is_mover = state.anglers[seat], seat == state.player
    has_die = is_mover and state.turn.stage == Die.TAKEN
    if angler.momentum != NONE:
        effect = table.momentum[angler.momentum, side_up(state, angler.momentum)]
        _describe_effect(effect, holder, has_die, out[0])
        out[0].used = is_mover and state.turn.momentum != Momentum.UNUSED
    skills = angler.rocks & table.skill_rocks & ~state.spent_rocks
    for member in range(1, min(1 + count_bits(skills), _MOST_EFFECTS)):
        rock, skill = lowest_bit(skills), out[member]
        _describe_effect(table.skills[rock], holder, has_die, skill)
        skill.is_skill, skill.one_use = 1, table.one_use_rocks >> rock & 1
        skill.used = is_mover and state.turn.skills_used >> rock & 1 != 0
        skills = without_lowest_bit(skills)


@compiled
def _describe_game(state: Record, table: Record, observer: int, game: Record) -> None:
    game.present, game.in_turn, game.dice_left = 1, is_in_turn(state), state.dice_left
    game.own_turn, game.last_round = state.player == observer, state.finisher != NONE
    game.free_momentum = count_bits(table.all_momentum)
    for seat in range(table.anglers):
        game.most_landed = max(game.most_landed, state.anglers[seat].landed_count)
        game.free_momentum -= state.anglers[seat].momentum != NONE
    game.closing = max(_CLOSING_ROUNDS - (table.max_rounds - state.rounds), 0)
    game.miss_points = table.miss_points
    game.mean_points, game.mean_strength = _quarters(table.mean_points), table.mean_strength
    game.rocks_left, game.fish_left = total(state.piles), min(total(state.deck), 10)
    # In the solo game these decide how often the Silent Angler casts.
    game.dice_this_round = rounds.dice_to_roll(state, table)
    game.dice_next_round = table.dice_per_round[state.tile_sizes[0]]
    for position in range(box.HATCH_TILES):
        game.dice_in_all_rounds += table.dice_per_round[state.tile_sizes[position]]
    game.hatch_tokens = count_bits(nonzero_bits(state.tiles))
    if state.player >= table.players and state.phase == Phase.STRIKE:
        game.silent_tries = state.cast.space % box.ROWS + 1


@compiled
def describe(state: Record, table: Record, observer: int, view: Record) -> None:
    hopes, river, game = spare_like(_HOPES[0]), spare_like(_RIVER[0]), view.game[0, 0]
    _describe_game(state, table, observer, game)
    for offset in range(table.anglers):
        seat = observer + offset - table.anglers * (observer + offset >= table.anglers)
        angler, out, is_silent = state.anglers[seat], view.anglers[offset, 0], seat >= table.players
        goals.find_hopes(state, table, seat, hopes)
        casts.appraise_river(state, table, hopes, river)
        tiles = ALL_COLUMNS if is_silent else casts.tiles_with(state, angler.fly)
        _describe_standing(state, table, seat, out)
        out.last_round, out.most_landed = game.last_round, game.most_landed
        out.turns_left = rounds.turns_left(state, table, seat) if game.in_turn else 0
        out.no_turn_left = out.turns_left == 0
        _describe_outlook(angler, hopes, river, tiles, out)
        if angler.line != NONE:
            _describe_line(angler, table, hopes, out)
        _describe_effects(state, table, seat, out, view.effects[offset])
        if game.in_turn and seat == state.player and not is_silent:
            _describe_turn(state, table, hopes, river, tiles, game)
        for face in range(DIE_FACES * (out.turns_left > 0)):
            if state.dice[face]:
                die = view.dice[offset, face]
                _describe_die(angler, table, hopes, river, tiles, face + 1, die)
                die.count, die.to_move, die.turns_left = (
                    state.dice[face],
                    out.to_move,
                    out.turns_left,
                )
                die.last_round = game.last_round
