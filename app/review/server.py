"""The review's server. It answers only this machine, at an address that nobody can guess."""

import logging
import os
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

import flask
import msgspec
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, make_server

from ...analysis.edits import Corrections
from ...analysis.summary import to_review
from ...files.errors import InputError
from ...files.lock import exclusive
from ...viz.pages.page import plotly_script
from ...viz.pages.report import Live, meal_report
from ...viz.pages.review import waiting_page
from ..film import Film
from ..results.analysis import LARGEST_MB
from ..results.derived import applied_to
from ..session import PICTURES
from ..study.plan import INFO
from .blind import blinded, unveiled, veil, veiled_edits
from .meals import Meals, SessionMeals, Shown, StudyMeals

HOST = "127.0.0.1"
KEPT_S = 24 * 3600  # by the browser. The address is new each time, so nothing can be out of date
HEADERS = {
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class Review:
    """The pages. One request at a time reads or changes the meals."""

    def __init__(self, meals: Meals, reviewer: str, blind: bool) -> None:
        self.meals, self.reviewer, self.blind = meals, reviewer, blind
        self.turn = threading.Lock()
        self._films: dict[int, Film] = {}

    def start(self) -> ResponseReturnValue:
        if isinstance(self.meals, SessionMeals):
            return flask.redirect("meals/1/")
        with self.turn:
            meals = self.meals.waiting()
        if self.blind:
            meals = [
                replace(
                    m,
                    name=f"Meal {m.number + 1}",
                    review=[*map(veil, m.review)],
                    error=veil(m.error),
                )
                for m in meals
            ]
        return waiting_page("Blind review" if self.blind else self.meals.title, meals)

    def meal(self, number: int) -> bytes:
        with self.turn:
            self._films.pop(number, None)  # the meal may still be going on
            return self._page(number, self.meals.shown(self._index(number)))

    def correct(self, number: int) -> bytes:
        if not flask.request.is_json:
            flask.abort(415)
        try:
            corrections = msgspec.json.decode(flask.request.get_data(), type=Corrections)
        except (ValueError, RecursionError) as error:
            raise InputError(f"The corrections cannot be read: {error!s:.200}.") from error
        with self.turn:
            if self.blind:
                figures = self.meals.shown(self._index(number)).summary.figures
                corrections = unveiled(
                    corrections, [*to_review(figures), *figures.get("ticked", [])]
                )
            return self._page(number, self.meals.save(self._index(number), corrections))

    def picture(self, number: int, name: str) -> flask.Response:
        folder = self.meals.folder(self._index(number)).resolve() / PICTURES
        answer = flask.send_from_directory(folder, name, max_age=KEPT_S)
        answer.headers["Content-Security-Policy"] = "sandbox"  # an SVG file can hold a script
        return answer

    def film(self, number: int, index: int) -> flask.Response:
        if index >= len((film := self._film(number)).times_s):
            flask.abort(404)
        answer = flask.Response(film.picture(index), mimetype="image/jpeg")
        answer.cache_control.max_age = KEPT_S
        return answer

    def _index(self, number: int) -> int:
        return number - 1 if 1 <= number <= len(self.meals) else flask.abort(404)

    def _film(self, number: int) -> Film:
        film = self._films.get(number) or Film.of(self.meals.folder(self._index(number)))
        self._films = {number: film}
        return film

    def _page(self, number: int, shown: Shown) -> bytes:
        title, summary, analysis = shown.title, shown.summary, shown.analysis
        applied = analysis and applied_to(
            analysis, "SESSION" if self.blind else str(analysis.session.folder)
        )
        if self.blind:
            title, summary = f"Meal {number}", blinded(summary)
            applied = applied and replace(applied, edits=veiled_edits(applied.edits))
        live = Live(self.reviewer, self.blind, self._film(number).times_s, self._links(number))
        session = analysis and analysis.session
        return meal_report(summary, title, session, applied, "../../plotly.js", live)

    def _links(self, number: int) -> dict[str, str]:
        if isinstance(self.meals, SessionMeals):
            return {}
        others = [m for m in self.meals.waiting() if m.number + 1 != number and not m.error]
        due = [m for m in others if m.review] or [m for m in others if m.accepted < m.bites]
        following = [m for m in due if m.number >= number] or due
        links = {"All meals": "../../"}
        return links | {"Next meal": f"../{following[0].number + 1}/"} if following else links


def create_app(review: Review, secret: str) -> flask.Flask:
    app = flask.Flask(__name__, static_folder=None)
    # Any other name is another site's, which it has pointed at this machine.
    app.config.update(TRUSTED_HOSTS=[HOST, "localhost"], MAX_CONTENT_LENGTH=3 * LARGEST_MB * 10**6)
    meal = f"/{secret}/meals/<int:number>"
    app.add_url_rule(f"/{secret}/", view_func=review.start)
    app.add_url_rule(
        f"/{secret}/plotly.js", "plotly", lambda: flask.send_file(plotly_script(), max_age=KEPT_S)
    )
    app.add_url_rule(f"{meal}/", view_func=review.meal)
    app.add_url_rule(f"{meal}/corrections", view_func=review.correct, methods=["POST"])
    app.add_url_rule(f"{meal}/pictures/<name>", view_func=review.picture)
    app.add_url_rule(f"{meal}/film/<int:index>.jpg", view_func=review.film)

    @app.before_request
    def refuse_other_sites() -> None:
        headers, own = flask.request.headers, flask.request.host_url.rstrip("/")
        if headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
            flask.abort(403)
        if headers.get("Origin", own) != own:
            flask.abort(403)

    @app.after_request
    def guard(answer: flask.Response) -> flask.Response:
        answer.headers.update(HEADERS)
        answer.headers.setdefault("Cache-Control", "no-store")
        answer.cache_control.public = False
        return answer

    @app.errorhandler(HTTPException)
    @app.errorhandler(InputError)
    @app.errorhandler(OSError)
    def explain(error: Exception) -> flask.Response:
        status = error.code if isinstance(error, HTTPException) else 409
        return flask.Response(
            veil(str(error)) if review.blind else str(error), status, mimetype="text/plain"
        )

    return app


@contextmanager
def serving(
    source: Path, reviewer: str, blind: bool, port: int = 0
) -> Iterator[tuple[BaseWSGIServer, str]]:
    """A server that is listening, and its address. A study is not run while it is reviewed."""
    if not source.is_dir():
        raise InputError(f"{source} is no folder. Give the folder of a session or a study.")
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    is_study, secret = (source / INFO).exists(), secrets.token_urlsafe(16)
    with exclusive(source, wait=False) if is_study else nullcontext():
        review = Review(
            StudyMeals(source, blind) if is_study else SessionMeals(source), reviewer, blind
        )
        try:
            listener = socket.create_server((HOST, port))
        except OSError as error:
            raise InputError(
                f"Cannot use port {port}: {os.strerror(error.errno or 0)}. Leave out --port."
            ) from error
        with listener:
            server = make_server(
                HOST, port, create_app(review, secret), threaded=True, fd=listener.fileno()
            )
            try:
                yield server, f"http://{HOST}:{listener.getsockname()[1]}/{secret}/"
            finally:
                with review.turn:  # a correction in hand is saved whole
                    server.server_close()
