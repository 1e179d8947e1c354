"""`measure` and `compare`: from captures to a session."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from msgspec.structs import replace as revise

from ...analysis.edits import Corrections, Merge, Rename
from ...analysis.tray import Tray
from ...files.errors import InputError
from ...foods.menu import Menu, read_menu, write_menu
from ...intake.events import Event
from ...intake.log import LogWriter
from ...viz.overlay import BLACK, WHITE, draw_overlay
from ..output import claimed, write_json
from ..results.analysis import CORRECTIONS, Additions, log_digest
from ..results.derived import write_results
from ..session import EVENTS, MENU, MESHES, TRAY, About, Session, load_session, start_session
from ..settings import Settings
from ..stills.capture import Capture, measure_capture
from ..stills.names import name_foods, refuse_in
from ..stills.result import Still
from ..stills.stored import save_still
from . import entries
from .compare import compare_stills
from .portions import compare_with_portions, served_menu


def measure_into(
    out: Path, capture: Capture, settings: Settings, naming: bool | None = None
) -> Session:
    """Unless told, it names the foods of a photo, and wherever there is a menu or a model."""
    menu = read_menu(settings.menu) if settings.menu else None
    still, named, notes = _named(capture, settings, menu, naming)
    with claimed(out):
        session = _start(out, About(str(capture)), settings, menu, notes)
        save_still(still, out)
        if still.shapes:
            from ...viz.ply import write_ply

            write_ply(out / MESHES, {n: dish for dish in still.shapes for n in dish.shapes}, ())
        _save_first(still, session)
        _finish(session, *entries.of_still(still, named))
    return load_session(out)


def compare_into(
    out: Path,
    before: Capture | None,
    after: Capture,
    settings: Settings,
    served: Sequence[str] = (),
    naming: bool | None = None,
    about: About | None = None,
) -> Session:
    """If the `served` foods are given, the menu holds those alone, or there is no first capture.

    Their standard portions then stand in for it.
    """
    earlier = Additions.read(before.result) if before and before.result else None
    menu = read_menu(settings.menu) if settings.menu else earlier and earlier.menu
    if before:
        second = measure_capture(after, settings)
        first, named, notes = _named(before, settings, menu, naming, bool(served))
        found = compare_stills(first, second, _refuse(second) if named else ())
    else:
        portions = served_menu(menu, served)
        first, named, notes, second = None, False, [], measure_capture(after, settings)
        if len(portions.foods) > 1:
            second = replace(second, foods=[replace(food, name="") for food in second.foods])
            second = name_foods(second, settings, portions)
        found = compare_with_portions(
            portions, second, set() if naming is False else _refuse(second)
        )
    source = f"{before or 'Standard portions'}, then {after}"
    with claimed(out):
        session = _start(out, about or About(source), settings, menu, notes)
        if first:
            _save_first(first, session)
        names = {food.food_id: food.name for food in found.foods}
        _save(_leftovers(second, found.origins, names), session.tray_picture("after"))
        _finish(session, *entries.of_comparison(found, named), earlier)
    return load_session(out)


def _named(
    capture: Capture,
    settings: Settings,
    menu: Menu | None,
    naming: bool | None,
    all_served: bool = False,
) -> tuple[Still, bool, list[str]]:
    """The still, whether names were looked for, and why they could not be."""
    still = measure_capture(capture, settings)
    if not (bool(menu or settings.model or capture.is_photos) if naming is None else naming):
        return still, False, []
    try:
        return name_foods(still, settings, menu, all_served), True, []
    except InputError as error:
        return still, False, [f"The foods are not named: {error}"]


def _refuse(still: Still) -> set[int]:
    try:
        return refuse_in(still)
    except InputError:  # a first picture that has its names needed no model
        return set()


def _start(
    out: Path, about: About, settings: Settings, menu: Menu | None, notes: list[str]
) -> Session:
    session = start_session(out, about, settings)
    revise(session.info, notes=notes).save(out)
    if menu:
        write_menu(menu, out / MENU)
    return session


def _finish(
    session: Session, events: list[Event], tray: Tray, earlier: Additions | None = None
) -> None:
    """Names and merges that a person gave the first picture's foods hold for the tray too."""
    folder = session.folder
    write_json(folder / TRAY, tray)
    with LogWriter(folder / EVENTS) as log:
        log.append(events)
    edits = earlier.corrections.edits if earlier else []
    if edits := [each for each in edits if isinstance(each, Rename | Merge)]:
        write_json(folder / CORRECTIONS, Corrections(1, [*edits], log_digest(folder)))
    write_results(folder)


def _save_first(still: Still, session: Session) -> None:
    captions = {food.food_id: f"{food.food_id} {food.name}".strip() for food in still.foods}
    overlay = draw_overlay(still.colour, still.shown_labels, captions, still.rims_px)
    _save(overlay, session.folder / "overlay.jpg")
    _save(overlay, session.tray_picture("before"))
    labels = still.labels.astype(np.uint8) if len(still.foods) < 256 else still.labels
    (session.folder / "labels.png").write_bytes(cv2.imencode(".png", labels)[1].tobytes())


def _leftovers(still: Still, origins: Mapping[int, int], names: Mapping[int, str]) -> np.ndarray:
    """Each in the colour of the food that it is left of."""
    labels = still.shown_labels
    kinds = np.array([origins.get(n, 0) for n in range(int(labels.max()) + 1)])[labels]
    captions = {n: f"{n} {names[n]}".strip() for n in sorted({*origins.values()} - {0})}
    picture = draw_overlay(still.colour, kinds, captions, still.rims_px)
    for food_id in [n for n, origin in origins.items() if not origin]:
        own, scale = (labels == food_id).view(np.uint8), picture.shape[0] / 480
        contours, _ = cv2.findContours(own, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
        centre = cv2.minMaxLoc(cv2.distanceTransform(own, cv2.DIST_L2, 3))[3]
        cv2.drawContours(picture, contours, -1, BLACK, max(round(2 * scale), 1), cv2.LINE_AA)
        for paint, weight in ((BLACK, 5), (WHITE, 2)) if own.any() else ():
            cv2.putText(picture, "?", centre, cv2.FONT_HERSHEY_SIMPLEX, 0.7 * scale, paint, weight)
    return picture


def _save(rgb: np.ndarray, path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(cv2.imencode(".jpg", rgb[..., ::-1])[1].tobytes())
