"""`kiddfly play`"""

import threading
import webbrowser
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from kiddfly.cli import common
from kiddfly.cli.common import Force, say
from kiddfly.core.records import GameRecord
from kiddfly.errors import InputError
from kiddfly.play.seats import (
    DEFAULT_OPPONENT,
    PERSON,
    default_seats,
    is_built_in,
    own_seat,
    recorded_seats,
    seated,
)
from kiddfly.play.session import Session
from kiddfly.play.terminal import Terminal
from kiddfly.policies import load_policy
from kiddfly.policies.names import require_known
from kiddfly.storage.files import replaceable, save_as_new, sole_writer
from kiddfly.support.checks import missing_extra, whole_number
from kiddfly.support.sharing import file_label, file_labels


def play_command(
    game_id: Annotated[
        str | None,
        typer.Argument(
            metavar="GAME",
            help=f"{common.GAME_HELP} With --resume, give it only if the game is not installed.",
            callback=common.imported_game,
        ),
    ] = None,
    against: Annotated[
        list[str] | None,
        typer.Option(
            metavar="POLICY",
            help=f'The policy, or "{PERSON}", in all other seats. Or give it once for each.',
            show_default=DEFAULT_OPPONENT,
        ),
    ] = None,
    watch: Annotated[
        str | None, typer.Option(metavar="POLICY", help="Watch this policy play your seat.")
    ] = None,
    seat: Annotated[int | None, typer.Option(help="Your seat.", show_default="0")] = None,
    options: common.GameOptions = None,
    resume: Annotated[Path | None, typer.Option(help="Go on from this game record.")] = None,
    save: Annotated[
        Path | None, typer.Option(help="Where the game is saved.", show_default="a new file here")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Fixes the dice and the bots.")] = None,
    web: Annotated[bool, typer.Option("--web", help="Play in a browser.")] = False,
    port: Annotated[
        int | None, typer.Option(help="The port of the --web page.", show_default="any free one")
    ] = None,
    opens: Annotated[
        bool, typer.Option("--open/--no-open", help="Open the --web page in your browser.")
    ] = True,
    force: Force = False,
) -> None:
    """Play in the terminal or in a browser, with bots or people. The game is saved as you go."""
    if not web and (port is not None or not opens):
        raise InputError("--port and --no-open are for the page in a browser, so add --web")
    record = _starting_record(game_id, options, resume)
    game, seats = record.game, _seats(record, seat, against or [], watch)
    # The record may be shared, so from here on a policy goes by its label.
    labels = file_labels(name for name in dict.fromkeys(seats) if name != PERSON)
    given = {label: name for name, label in labels.items()}
    policies = {label: load_policy(name, game) for label, name in given.items()}
    advice = "give --resume a record that starts from a position that it has"
    for name, policy in policies.items():
        require_known(policy, name, record.final_state(), advice)
    session = Session(record, [labels.get(name, name) for name in seats], policies, seed)
    # Only a file that this command wrote is written over, never an arena's or the fuzzer's.
    own = resume if recorded_seats(record) else None
    is_taken = save is not None and replaceable(save).exists()
    if save and is_taken and not (force or (own and replaceable(own) == replaceable(save))):
        raise InputError(
            f"{save} already exists; go on with it by --resume alone, choose another name, or "
            "replace it with --force"
        )
    file = save or own
    if web:
        _play_in_browser(session, given, file, seed, port or 0, opens)
        return
    file = file or save_as_new(session.record().save, Path(f"{game.id}.json"))
    with sole_writer(file):
        Terminal(session, given, file, say).play()


def _seats(
    record: GameRecord, seat: int | None, against: list[str], watch: str | None
) -> list[str]:
    """Who has each seat, by the flags and otherwise as in the record."""
    game, others = record.game, default_seats(record)
    if seat is None:
        own = others.pop(seat := own_seat(others))
    else:
        seat, own = whole_number("seat", seat, 0, game.num_players - 1), PERSON
        others.pop(own_seat(others) if PERSON in others else seat)
    if against and not others:
        raise InputError(f"{game.id} has one player, so leave out --against")
    if len(against) not in (0, 1, len(others)):
        raise InputError(f"give --against once, or once for each other seat ({len(others)} here)")
    if len(against) == len(others):
        others = against
    elif against:  # it names one of the record's files or functions again, or replaces all
        is_named = [not is_built_in(n) and file_label(n) == file_label(against[0]) for n in others]
        pairs = zip(others, is_named, strict=True)
        others = [against[0] if named or not any(is_named) else name for name, named in pairs]
    for flag, name in [("--watch", watch or own), *(("--against", name) for name in others)]:
        if name not in (*against, watch) and not is_built_in(name):
            raise InputError(f"to go on with that policy, give {flag} {name}, with any folder")
    return seated(seat, watch or own, others)


def _play_in_browser(
    session: Session,
    given: dict[str, str],
    file: Path | None,
    seed: int | None,
    port: int,
    opens: bool,
) -> None:
    if not all(map(find_spec, ["flask", "waitress", "PIL"])):
        raise missing_extra("web", "--web")
    from kiddfly.play.host import Host
    from kiddfly.play.server import listening, private_link

    host = Host(session, seed, given)
    with listening(host, port) as (address, serve), host.playing(file), ExitStack() as stack:
        say(f"Play at {address} and press Ctrl-C here to stop.", flush=True)
        if opens:  # some browsers keep their caller waiting
            link = stack.enter_context(private_link(address))
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
        serve()
        if command := host.come_back():
            say(f"\nSaved. To come back to it: {command}", flush=True)


def _starting_record(
    game_id: str | None, options: list[str] | None, resume: Path | None
) -> GameRecord:
    if resume is None:
        if game_id is None:
            raise InputError("name a game (see `kiddfly list`), or a record with --resume")
        return GameRecord(common.game_from(game_id, options), ())
    record = GameRecord.load(resume)
    if game_id not in (None, record.game.id) or (
        options and common.game_from(record.game.id, options) != record.game
    ):
        raise InputError(f"{resume} is a game of {record.game}, and goes on only as that")
    return record
