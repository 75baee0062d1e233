"""The page's requests. A sample is asked for by its number in the table, never by a path."""

import mimetypes
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import AfterValidator, BaseModel, Field, StringConstraints

from dubio.base.errors import InputError
from dubio.results import Output
from dubio.results.manifest import MANIFEST
from dubio.review.cards import Seat
from dubio.review.desk import Desk, Selection, Show
from dubio.review.export import USUAL_FOLDER
from dubio.review.guard import Access, Guard
from dubio.review.materials.views import Json
from dubio.tables.names import tidy_name

MOST_AT_ONCE = 200

_STATIC = Path(__file__).parent / "static"

Score = Annotated[float, Field(gt=0, le=100)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80), AfterValidator(tidy_name)]


class _From(BaseModel):
    reviewer: Name
    blind: bool = False


class _Wanted(_From):
    show: Show = "open"
    flag: str = ""
    groups: dict[str, str] = {}
    after: int | None = None
    count: int = Field(24, ge=1, le=MOST_AT_ONCE)


class _Answers(_From):
    answers: dict[int, dict[str, Score]] = Field(min_length=1, max_length=MOST_AT_ONCE)


class _Export(BaseModel):
    overwrite: bool = False


def make_app(desk: Desk, access: Access, export: Callable[[bool], Output], *, blind: bool = False) -> Guard:
    """The server. `export` is told whether it may overwrite; if `blind`, no reviewer can turn that off."""
    # Without a schema there are no documentation pages, which would load scripts from elsewhere.
    app = FastAPI(openapi_url=None)
    page = (_STATIC / "index.html").read_text(encoding="utf-8").replace("TOKEN", access.token)
    app.get("/")(lambda: HTMLResponse(page))
    # Windows's registry may call these plain text, and a browser then refuses them.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    app.mount(f"/{access.token}/static", StaticFiles(directory=_STATIC))
    for routes in (_reading(desk, blind), _answering(desk, blind), _looking(desk), _exporting(desk, export)):
        app.include_router(routes, prefix=f"/{access.token}")

    @app.exception_handler(InputError)
    @app.exception_handler(OSError)
    def explain(_: Request, error: Exception) -> Response:
        return JSONResponse({"detail": str(error)}, 409)

    @app.exception_handler(RequestValidationError)
    def explain_form(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return JSONResponse({"detail": f"{first['loc'][-1]!a}: {first['msg']}."}, 422)

    return Guard(app, access)


def _reading(desk: Desk, blind: bool) -> APIRouter:
    routes, material = APIRouter(), desk.review.material

    @routes.get("/session")
    def session() -> Json:
        return {
            "title": desk.review.store.path.parent.resolve().name,
            "noun": material.noun,
            "classes": list(material.colours.items()),
            "slides": len(material.slides),
            "reviewers": desk.reviewers,
            "cautions": desk.review.cautions,
            "blind": blind,
        }

    @routes.post("/filters")
    def filters(asked: _From) -> Json:
        return _seat(desk, asked, blind).filters()

    @routes.post("/queue")
    def queue(asked: _Wanted) -> Json:
        seat, after = _seat(desk, asked, blind), None if asked.after is None else _within(asked.after, len(desk.docket))
        selection = seat.allowed(Selection(asked.show, asked.flag, asked.groups))
        found, size = desk.queue(asked.reviewer, selection, after, asked.count)
        cards = [seat.card(index, settling=asked.show == "disputed") for index in found]
        return {"cards": cards, "size": size, "progress": seat.progress()}

    @routes.post("/cards/{index}")
    def card(index: int, asked: _From) -> Json:
        return _seat(desk, asked, blind).card(_within(index, len(desk.docket)))

    @routes.post("/slides/{number}")
    def slide(number: int, asked: _From) -> Json:
        return _seat(desk, asked, blind).slide(_within(number, len(material.slides)))

    return routes


def _answering(desk: Desk, blind: bool) -> APIRouter:
    routes = APIRouter()

    @routes.post("/answers")
    def answer(asked: _Answers) -> Json:
        seat, indices = _seat(desk, asked, blind), [_within(index, len(desk.docket)) for index in asked.answers]
        desk.answer(seat.reviewer, asked.answers, blind=seat.blind)
        return {"cards": [seat.card(index) for index in indices], "progress": seat.progress()}

    @routes.post("/undo")
    def undo(asked: _From) -> Json:
        seat = _seat(desk, asked, blind)
        return {"cards": [seat.card(index) for index in desk.undo(asked.reviewer)], "progress": seat.progress()}

    return routes


def _looking(desk: Desk) -> APIRouter:
    routes, material = APIRouter(), desk.review.material

    @routes.get("/samples/{index}")
    def sample(index: int, small: bool = False) -> Response:
        return JSONResponse(material.view(_within(index, len(desk.docket)), small=small))

    @routes.get("/slides/{number}/{level}/{column}/{row}")
    def piece(number: int, level: int, column: int, row: int) -> Response:
        view = material.slides[_within(number, len(material.slides))]
        return Response(view.piece(level, column, row), media_type="image/jpeg")

    return routes


def _exporting(desk: Desk, export: Callable[[bool], Output]) -> APIRouter:
    routes, folder = APIRouter(), desk.review.store.path.parent / USUAL_FOLDER

    @routes.get("/export")
    def destination() -> Json:
        return {"folder": str(folder.resolve()), "exists": (folder / MANIFEST).exists()}

    @routes.post("/export")
    def write(asked: _Export) -> Json:
        return {"summary": export(asked.overwrite).summary}

    return routes


def _seat(desk: Desk, asked: _From, blind: bool) -> Seat:
    return Seat(desk, desk.spelled(asked.reviewer), blind or asked.blind)


def _within(number: int, count: int) -> int:
    if not 0 <= number < count:
        raise HTTPException(404, f"There is no number {number} here.")
    return number
