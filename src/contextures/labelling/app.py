"""The page's addresses, and who may ask for them."""

import secrets
from collections.abc import Callable
from dataclasses import asdict
from importlib import resources
from typing import Any

import numpy as np
from flask import Flask, Response, abort, jsonify, request

from contextures.data.kinds import media_of
from contextures.labelling.final_fit import FinalFit
from contextures.labelling.session import Conflict, Session
from contextures.labelling.state import earlier_answers, page_state, shown_work
from contextures.runtime.advice import (
    calling,
    current_call,
)
from contextures.runtime.errors import InputError
from contextures.runtime.notices import holding
from contextures.store.runs import our_files

_TYPES = {"html": "text/html", "js": "text/javascript", "css": "text/css"}
_LONGEST_SIDE = 900
_MOST_SECONDS = 300
_LARGEST_REQUEST = 10_000
_POLICY = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'"
_REPORT_POLICY = "script-src 'none'; frame-ancestors 'none'"  # a report has its own beside this


def make_app(session: Session, final: FinalFit, token: str, port: int) -> Flask:
    """Every address starts with the `token`, so that the page's links need not carry it."""
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = _LARGEST_REQUEST
    hosts = {f"127.0.0.1:{port}", f"localhost:{port}"}
    files = {file.name: file for file in (resources.files(__package__) / "page").iterdir()}
    done: set[str | None] = set()

    call, serve = current_call(), app.wsgi_app

    def serve_with_advice(environment: Any, start: Any) -> Any:
        """A request's thread knows nothing of how the page was started."""
        with calling(call):
            return serve(environment, start)

    app.wsgi_app = serve_with_advice  # type: ignore[method-assign, assignment]

    @app.before_request
    def admit() -> None:
        host = request.headers.get("Host")
        is_own_origin = request.headers.get("Origin") in (None, f"http://{host}")
        given = request.path.split("/")[1]
        if not (
            host in hosts
            and is_own_origin
            and secrets.compare_digest(given.encode(), token.encode())
        ):
            abort(403, "Open the whole address that the command printed.")

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.setdefault("Content-Security-Policy", _POLICY)
        response.headers["Referrer-Policy"] = "same-origin"
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Cache-Control"] = "no-store"
        return response

    @app.errorhandler(InputError)
    def refuse(error: InputError) -> tuple[Response, int]:
        return jsonify(error=str(error)), 409 if isinstance(error, Conflict) else 400

    @app.errorhandler(OSError)
    def unsaved(error: OSError) -> tuple[Response, int]:
        why = f"{error.strerror or error}. If a spreadsheet has the file open, close it."
        return jsonify(error=f"Nothing was saved: {why}"), 500

    def state() -> Response:
        with session.lock, holding():
            shown = page_state(session) | {"fit": [final.status, final.message]}
        return jsonify(shown | {"work": shown_work(final.progress) or shown["work"]})

    def once(change: Callable[..., None], *arguments: Any) -> Response:
        """The page sends a change again if it saw no reply, as after a reload, with the same ID."""
        change_id = _sent("id", str, is_needed=False)
        with session.lock, holding():
            if change_id is None or change_id not in done:
                change(*arguments)
                done.add(change_id)
        return state()

    @app.get(f"/{token}/", defaults={"name": "page.html"})
    @app.get(f"/{token}/page/<name>")
    def page(name: str) -> Response:
        if name not in files:
            abort(404)
        return Response(files[name].read_bytes(), mimetype=_TYPES[name.rpartition(".")[2]])

    @app.get(f"/{token}/state")
    def current() -> Response:
        return state()

    @app.get(f"/{token}/answers/<int:start>")
    def answers(start: int) -> Response:
        with session.lock, holding():
            return jsonify(earlier_answers(session, start))

    @app.post(f"/{token}/meaning")
    def meaning() -> Response:
        text, row = _sent("text", str), _sent("row", int, is_needed=False)
        with session.lock, holding():
            return jsonify(asdict(session.meaning(text, row)))

    @app.post(f"/{token}/answer")
    def answer() -> Response:
        is_chosen = bool(_sent("chosen", bool, is_needed=False))
        return once(session.answer, _sent("row", int), _sent("label", str), is_chosen)

    @app.post(f"/{token}/skip")
    def skip() -> Response:
        return once(session.skip, _sent("row", int))

    @app.post(f"/{token}/correct")
    def correct() -> Response:
        return once(session.correct, _sent("row", int), _sent("label", str))

    @app.post(f"/{token}/undo")
    def undo() -> Response:
        return once(session.undo)

    @app.post(f"/{token}/fit")
    def fit() -> Response:
        if not session.answers.lines:
            raise InputError("Label some rows first.")
        return once(final.start)

    @app.get(f"/{token}/media/<int:row>")
    def media(row: int) -> Response:
        if row >= len(session.rows.data):
            abort(404)
        with holding():
            found = media_of(session.rows.views(np.array([row]))[0], _LONGEST_SIDE, _MOST_SECONDS)
        if found is None:
            abort(404)
        response = Response(found.content, mimetype=found.mime)
        response.make_conditional(request, accept_ranges=True, complete_length=len(found.content))
        return response

    @app.get(f"/{token}/run/<name>")
    def report(name: str) -> Response:
        if not (name.endswith(".html") and final.out.is_dir() and name in our_files(final.out)):
            abort(404)
        headers = {"Content-Security-Policy": _REPORT_POLICY}
        return Response((final.out / name).read_bytes(), mimetype="text/html", headers=headers)

    return app


def _sent(key: str, kind: type, is_needed: bool = True) -> Any:
    body = request.get_json()
    value = body.get(key) if isinstance(body, dict) else None
    if type(value) is not kind and (is_needed or value is not None):
        raise InputError(f"The request lacks its {key}.")
    return value
