"""The page's application, and who may ask it for what."""

import secrets
from importlib import resources
from typing import Any

from flask import Flask, Response, abort, jsonify, request

from contextures.labelling.address import LOOPBACK, Address
from contextures.labelling.edits import Conflict
from contextures.labelling.final_fit import FinalFit
from contextures.labelling.routes import page_routes
from contextures.labelling.session import Session
from contextures.runtime.advice import calling, current_call
from contextures.runtime.errors import InputError

_TYPES = {"html": "text/html", "js": "text/javascript", "css": "text/css"}
_LARGEST_REQUEST = 50_000  # the rows of a whole search fit
_POLICY = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'"


def make_app(session: Session, final: FinalFit, address: Address) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = _LARGEST_REQUEST
    hosts = {f"{host}:{address.port}" for host in (LOOPBACK, "localhost")}
    files = {file.name: file for file in (resources.files(__package__) / "page").iterdir()}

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
        has_token = secrets.compare_digest(given.encode(), address.token.encode())
        if not (host in hosts and is_own_origin and (has_token or request.endpoint == "proof")):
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

    @app.get("/proof/<challenge>")
    def proof(challenge: str) -> Response:
        return jsonify(proof=address.proof(challenge))

    @app.get(f"/{address.token}/", defaults={"name": "page.html"})
    @app.get(f"/{address.token}/page/<name>")
    def page(name: str) -> Response:
        if name not in files:
            abort(404)
        return Response(files[name].read_bytes(), mimetype=_TYPES[name.rpartition(".")[2]])

    for routes in page_routes(session, final):
        app.register_blueprint(routes, url_prefix=f"/{address.token}")
    return app
