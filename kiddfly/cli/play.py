"""`kiddfly play`"""

import re
import threading
import webbrowser
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from kiddfly.cli import common
from kiddfly.cli.common import Force, say
from kiddfly.core.game import Game
from kiddfly.core.records import GameRecord
from kiddfly.errors import InputError
from kiddfly.play.session import DEFAULT_OPPONENT, Session, default_seat, recorded_seating
from kiddfly.play.terminal import Terminal
from kiddfly.policies import load_policy
from kiddfly.policies.names import require_known
from kiddfly.storage.files import replaceable, save_as_new, sole_writer
from kiddfly.support.checks import missing_extra
from kiddfly.support.sharing import file_label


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
        str | None,
        typer.Option(help="The policy in all other seats.", show_default=DEFAULT_OPPONENT),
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
    """Play in the terminal or in a browser, against bots or alone. The game is saved as you go."""
    if not web and (port is not None or not opens):
        raise InputError("--port and --no-open are for the page in a browser, so add --web")
    record = _starting_record(game_id, options, resume)
    game, earlier = record.game, recorded_seating(record)
    seat = default_seat(record) if seat is None else seat
    opponents = _opponents(game, against, earlier[1] if earlier else None)
    # The record may be shared, so from here on a policy goes by its label.
    policies = {file_label(name): load_policy(name, game) for name in dict.fromkeys(opponents)}
    advice = "give --resume a record that starts from a position that it has"
    for name, policy in policies.items():
        require_known(policy, name, record.final_state(), advice)
    session = Session(record, seat, list(map(file_label, opponents)), policies, seed)
    # Only a file that this command wrote is written over, never an arena's or the fuzzer's.
    own = resume if earlier else None
    is_taken = save is not None and replaceable(save).exists()
    if save and is_taken and not (force or (own and replaceable(own) == replaceable(save))):
        raise InputError(
            f"{save} already exists; go on with it by --resume alone, choose another name, or "
            "replace it with --force"
        )
    file = save or own
    if web:
        _play_in_browser(session, file, seed, port or 0, opens)
        return
    file = file or save_as_new(session.record().save, Path(f"{game.id}.json"))
    with sole_writer(file):
        Terminal(session, file, say).play()


def _opponents(game: Game, given: str | None, recorded: list[str] | None) -> list[str]:
    if game.num_players == 1 and given is not None:
        raise InputError(f"{game.id} has one player, so leave out --against")
    if recorded and given is not None:
        recorded = [given if file_label(name) == file_label(given) else name for name in recorded]
    if not recorded or given not in (None, *recorded):
        return [given or DEFAULT_OPPONENT] * (game.num_players - 1)
    for name in recorded:  # a record never gets to name code to import
        if name != given and not re.fullmatch(r"[a-z]+(:[0-9]+)?", name):
            raise InputError(
                f"to go on against that policy, give --against {name}, with any folder"
            )
    return recorded


def _play_in_browser(
    session: Session, file: Path | None, seed: int | None, port: int, opens: bool
) -> None:
    if not all(map(find_spec, ["flask", "waitress", "PIL"])):
        raise missing_extra("web", "--web")
    from kiddfly.play.host import Host
    from kiddfly.play.server import listening, private_link

    host = Host(session, seed)
    with listening(host, port) as (address, serve), host.playing(file), ExitStack() as stack:
        say(f"Play at {address} and press Ctrl-C here to stop.", flush=True)
        if opens:  # some browsers keep their caller waiting
            link = stack.enter_context(private_link(address))
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
        serve()
        if saved := host.autosave.file:
            say(f"\nSaved. To come back to it: kiddfly play --web --resume {saved}", flush=True)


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
