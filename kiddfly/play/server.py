"""The page's web server, which answers only on this machine and only to those with its token."""

import secrets
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from http import HTTPStatus
from pathlib import Path
from string import Template
from typing import Any

from flask import Flask, Response, abort, jsonify, request, send_from_directory
from waitress.server import create_server
from werkzeug.exceptions import HTTPException

from kiddfly.core.records import GameRecord, file_contents
from kiddfly.errors import InputError, blaming, shortened
from kiddfly.play.host import Host, StaleError
from kiddfly.storage.stored import exact_fields, parse_json
from kiddfly.support.checks import whole_number
from kiddfly.support.text import printable

MAX_REQUEST_BYTES = 1_000_000
_LOOPBACK = "127.0.0.1"
_QUICK_REPLY = 0.05  # seconds: a bot that is so quick answers with the move, and nothing flickers
_MAX_ERROR_LENGTH = 2000
_STATIC = Path(__file__).with_name("static")
# Python would ask Windows' registry, which may call a script plain text.
_TYPES = {".js": "text/javascript", ".css": "text/css"}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


@contextmanager
def listening(host: Host, port: int) -> Iterator[tuple[str, Callable[[], None]]]:
    """Gives the page's address, and a function that serves it until Ctrl-C. Port 0 is any."""
    port = whole_number("port", port, 0, 65535)
    token = secrets.token_urlsafe(24)
    try:
        server: Any = create_server(
            application(host, token),
            host=_LOOPBACK,
            port=port,
            max_request_body_size=MAX_REQUEST_BYTES,
        )
    except OSError as error:
        raise InputError(f"port {port} cannot be used: {error.strerror}; choose another") from None
    try:
        yield f"http://{_LOOPBACK}:{server.effective_port}/?token={token}", server.run
    finally:
        server.close()


@contextmanager
def private_link(address: str) -> Iterator[str]:
    """The URL of a file that leads there. Any user could read the token in a browser's command."""
    with tempfile.TemporaryDirectory(prefix="kiddfly-") as folder:
        page = f'<!doctype html><meta http-equiv="refresh" content="0;url={address}">'
        (file := Path(folder, "play.html")).write_text(page, "utf-8")
        yield file.as_uri()


def application(host: Host, token: str) -> Flask:
    """Every request has the token in its query. A cookie would also go to other ports' servers."""
    app = Flask(__name__, static_folder=None)
    app.config.update(TRUSTED_HOSTS=[_LOOPBACK, "localhost"], MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES)
    app.before_request(partial(_refuse_strangers, token))
    app.after_request(_with_headers)
    app.register_error_handler(InputError, _refusal)
    app.register_error_handler(HTTPException, _refusal)

    @app.get("/")
    def page() -> Response:
        own, shared = ((_STATIC / f"{name}.html").read_text("utf-8") for name in ("play", "shared"))
        return Response(Template(own).substitute(token=token, shared=shared), mimetype="text/html")

    @app.get("/static/<name>")
    def static(name: str) -> Response:
        mimetype = _TYPES.get(Path(name).suffix) or abort(HTTPStatus.NOT_FOUND)
        return send_from_directory(_STATIC, name, mimetype=mimetype)

    @app.get("/api/view")
    def view() -> Response:
        if request.args.get("seen") == host.version:
            return Response(status=HTTPStatus.NO_CONTENT)
        return jsonify(**host.view(), most_bytes=MAX_REQUEST_BYTES)

    @app.get("/api/games")
    def games() -> Response:
        return jsonify(host.menu.games())

    @app.get("/api/record")
    def record() -> Response:
        saved = host.record()
        attachment = {"Content-Disposition": f"attachment; filename={saved.game.id}.json"}
        return Response(file_contents(saved), mimetype="application/json", headers=attachment)

    @app.post("/api/form")
    def form() -> Response:
        return jsonify(host.menu.form(*_fields("game", "options")))

    @app.post("/api/resume")
    def resume() -> Response:
        data = parse_json(request.get_data(), "the file")
        with blaming("the file"):
            host.menu.require_offered_options(data)
            loaded = GameRecord.from_data(data)
        host.resume(loaded)
        return view()

    def change(method: Callable[..., object], *fields: str) -> Response:
        method(*_fields(*fields))
        host.wait_for_workers(_QUICK_REPLY)
        return view()

    post = partial(app.add_url_rule, methods=["POST"])
    post("/api/prepare", "prepare", partial(change, host.prepare, "game", "options", "seats"))
    post("/api/new", "new", partial(change, host.new_game, "game", "options", "seats"))
    post("/api/move", "move", partial(change, host.move, "position", "actions"))
    post("/api/pause", "pause", partial(change, host.pause, "paused"))
    post("/api/step", "step", partial(change, host.step))
    post("/api/undo", "undo", partial(change, host.undo, "position"))
    post("/api/hint", "hint", partial(change, host.hint, "position", "policy"))
    return app


def _fields(*names: str) -> list[Any]:
    data = parse_json(request.get_data(), "the request")
    with blaming("the request"):
        exact_fields(data, names)
    return [data[name] for name in names]


def _refuse_strangers(token: str) -> None:
    """Another site's page may link to ours, and nothing more. Flask checks the host name."""
    own = f"http://{request.host}"
    is_link = request.path == "/" and request.headers.get("Sec-Fetch-Dest") == "document"
    is_from_afar = request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
    if request.headers.get("Origin", own) != own or (is_from_afar and not is_link):
        abort(HTTPStatus.FORBIDDEN, "this server answers only its own page, not another origin")
    if not secrets.compare_digest(request.args.get("token", "").encode(), token.encode()):
        abort(HTTPStatus.FORBIDDEN, "open the whole address that kiddfly printed, with its token")
    if request.method == "POST" and not request.is_json:
        abort(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "a request must be sent as application/json")


def _with_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response


def _refusal(error: Exception) -> tuple[Response, int]:
    if cause := getattr(error, "original_exception", None):  # Flask has logged its traceback
        text = f"the server failed with {cause!r}; the terminal shows where"
        return jsonify(error=printable(text)), HTTPStatus.INTERNAL_SERVER_ERROR
    if isinstance(error, HTTPException):
        return jsonify(error=error.description), error.code or HTTPStatus.BAD_REQUEST
    status = HTTPStatus.CONFLICT if isinstance(error, StaleError) else HTTPStatus.BAD_REQUEST
    return jsonify(error=printable(shortened(str(error), _MAX_ERROR_LENGTH))), status
