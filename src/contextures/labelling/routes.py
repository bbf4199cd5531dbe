"""What the page can ask of the server: changes, lists of rows, and files."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np
from flask import Blueprint, Response, abort, jsonify, request, send_file

from contextures.choosing.find_goal import FindAim
from contextures.data.kinds import media_of
from contextures.labelling import edits
from contextures.labelling.final_fit import FinalFit
from contextures.labelling.group_lists import level_of_groups
from contextures.labelling.search import ListMaker
from contextures.labelling.session import Session
from contextures.labelling.state import cards, page_state, shown_work
from contextures.runtime.errors import InputError
from contextures.runtime.notices import holding
from contextures.store.runs import our_files

#: The longest side of a picture: in a grid, on the card, and zoomed.
_SIDES = {"small": 320, "usual": 1200, "whole": 6000}
_MOST_SECONDS = 300
_MOST_CARDS = 200
_REPORT_POLICY = "script-src 'none'; frame-ancestors 'none'"  # a report has its own beside this


def page_routes(session: Session, final: FinalFit) -> list[Blueprint]:
    return [_changes(session, final), _lists(session), _files(session, final)]


def _changes(session: Session, final: FinalFit) -> Blueprint:
    """Each change replies with the new state."""
    routes = Blueprint("changes", __name__)
    done: set[str | None] = set()

    @routes.get("/state")
    def state() -> Response:
        with session.lock, holding():
            shown = page_state(session)
        work = shown_work(final.progress) or shown["work"]
        fit = {"fit": [final.status, final.message], "has_report": final.run.is_ours()}
        return jsonify(shown | fit | {"work": work})

    def once(change: Callable[..., None], *arguments: Any) -> Response:
        """The page sends a change again if it saw no reply, as after a reload, with the same ID."""
        change_id = _sent("id", str, is_needed=False)
        with session.lock, holding():
            if change_id is None or change_id not in done:
                change(*arguments)
                done.add(change_id)
        return state()

    @routes.post("/meaning")
    def meaning() -> Response:
        text, row = _sent("text", str), _sent("row", int, is_needed=False)
        with session.lock, holding():
            return jsonify(asdict(session.labels.meaning(text, row)))

    @routes.post("/answer")
    def answer() -> Response:
        is_chosen = bool(_sent("chosen", bool, is_needed=False))
        return once(session.answer, _sent("row", int), _sent("label", str), is_chosen)

    @routes.post("/skip")
    def skip() -> Response:
        return once(session.skip, _sent("row", int))

    @routes.post("/undo")
    def undo() -> Response:
        return once(session.undo)

    @routes.post("/correct")
    def correct() -> Response:
        return once(session.edit, edits.correction, _sent("row", int), _sent("label", str))

    @routes.post("/withdraw")
    def withdraw() -> Response:
        return once(session.edit, edits.withdrawal, _sent("row", int))

    @routes.post("/answer-many")
    def answer_many() -> Response:
        return once(session.edit, edits.many_answers, _sent_rows(session), _sent("label", str))

    @routes.post("/add-classes")
    def add_classes() -> Response:
        return once(session.edit, edits.new_classes, _sent_list("names", str))

    @routes.post("/describe")
    def describe() -> Response:
        return once(session.edit, edits.description, _sent("name", str), _sent("text", str))

    @routes.post("/rename")
    def rename() -> Response:
        return once(session.edit, edits.renaming, _sent("name", str), _sent("text", str))

    @routes.post("/delete")
    def delete() -> Response:
        return once(session.edit, edits.deletion, _sent("name", str))

    @routes.post("/fit")
    def fit() -> Response:
        if not session.labels.count():
            raise InputError("Label some rows first.")
        return once(final.start, bool(_sent("fills", bool, is_needed=False)))

    @routes.post("/cancel")
    def cancel() -> Response:
        return once(final.cancel)

    return routes


def _lists(session: Session) -> Blueprint:
    routes = Blueprint("lists", __name__)
    search = ListMaker(session)

    @routes.post("/by-words")
    def by_words() -> Response:
        return jsonify(asdict(search.by_words(_sent("query", str), _sent("only_open", bool))))

    @routes.post("/by-meaning")
    def by_meaning() -> Response:
        return jsonify(asdict(search.by_meaning(_sent("query", str), _sent("only_open", bool))))

    @routes.post("/like")
    def like() -> Response:
        (row,) = _checked_rows(session, [_sent("row", int)])
        return jsonify(asdict(search.like(row, _sent("only_open", bool))))

    @routes.post("/groups")
    def groups() -> Response:
        with holding():
            return jsonify(level_of_groups(session, _sent("level", int, is_needed=False)))

    @routes.post("/in-group")
    def in_group() -> Response:
        level, group = _sent("level", int), _sent("group", int)
        return jsonify(asdict(search.in_group(level, group, _sent("only_open", bool))))

    @routes.post("/answers")
    def answers() -> Response:
        label = _sent("label", str, is_needed=False)
        with holding():
            return jsonify(asdict(search.answers(_sent("query", str), label)))

    @routes.post("/cards")
    def cards_of_rows() -> Response:
        with session.lock, holding():
            return jsonify(cards=cards(session, _sent_rows(session)[:_MOST_CARDS]))

    return routes


def _files(session: Session, final: FinalFit) -> Blueprint:
    routes = Blueprint("files", __name__)

    @routes.get("/media/<int:row>", defaults={"size": "usual"})
    @routes.get("/media/<int:row>/<size>")
    def media(row: int, size: str) -> Response:
        if row >= len(session.rows.data) or size not in _SIDES:
            abort(404)
        with holding():
            found = media_of(session.rows.views(np.array([row]))[0], _SIDES[size], _MOST_SECONDS)
        if found is None:
            abort(404)
        response = Response(found.content, mimetype=found.mime)
        response.make_conditional(request, accept_ranges=True, complete_length=len(found.content))
        return response

    @routes.get("/filled")
    def filled() -> Response:
        if not final.downloads.filled.is_file():
            abort(404)
        return send_file(final.downloads.filled, as_attachment=True)

    @routes.get("/found")
    def found() -> Response:
        if not isinstance(session.aim, FindAim):
            abort(404)
        with session.lock, holding():
            path = final.downloads.found(session.rows, session.aim.found_rows(session.so_far))
        return send_file(path, as_attachment=True)

    @routes.get("/run/<name>")
    def report(name: str) -> Response:
        if not (name.endswith(".html") and final.out.is_dir() and name in our_files(final.out)):
            abort(404)
        headers = {"Content-Security-Policy": _REPORT_POLICY}
        return Response((final.out / name).read_bytes(), mimetype="text/html", headers=headers)

    return routes


def _sent(key: str, kind: type, is_needed: bool = True) -> Any:
    body = request.get_json()
    value = body.get(key) if isinstance(body, dict) else None
    if type(value) is not kind and (is_needed or value is not None):
        raise InputError(f"The request lacks its {key}.")
    return value


def _sent_list(key: str, kind: type) -> list[Any]:
    values = _sent(key, list)
    if any(type(value) is not kind for value in values):
        raise InputError(f"The request lacks its {key}.")
    return values


def _sent_rows(session: Session) -> list[int]:
    return _checked_rows(session, _sent_list("rows", int))


def _checked_rows(session: Session, rows: list[int]) -> list[int]:
    if not all(0 <= row < len(session.rows.data) for row in rows):
        raise InputError("The data has no such row.")
    return rows
