"""A study: every meal of a manifest on Dask, then tidy tables and a page."""

import logging
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import dask.config
import msgspec
from dask.system import CPU_COUNT
from distributed import Client, KilledWorker, LocalCluster, as_completed
from distributed.system import MEMORY_LIMIT

from ...analysis import dictionary
from ...analysis.measures import Timing
from ...analysis.tables import Record, why_empty
from ...files.atomic import replace_file
from ...files.errors import InputError
from ...files.lock import exclusive
from ...files.spreadsheet import write_table
from ...foods.menu import read_menu
from ...viz.pages.study import study_page
from ..method import method_digest
from ..output import claim_folder, write_json
from ..results.analysis import read_json
from ..settings import Settings
from .manifest import Entry, read_manifest
from .meal import STALE, Outcome, Plan, process
from .replay import SESSIONS

INFO, PAGE = "study.json", "study.html"
WORKER_BYTES = 1.5e9  # a replay, with room to spare
CONNECT_S = 10

Progress = Callable[[Entry, Outcome, int, int], None]  # with the meals done, and all


class StudyInfo(msgspec.Struct, frozen=True):
    format_version: Literal[1]
    manifest: str  # from the study's folder
    settings: Settings
    timing: Timing


def run_study(
    manifest: Path,
    out: Path,
    settings: Settings = Settings(),  # noqa: B008
    timing: Timing = Timing(),  # noqa: B008
    scheduler: str | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> list[Record]:
    """Start or resume a study, and return the rows of its meals.csv."""
    entries = read_manifest(manifest)
    plan = Plan(
        out.resolve(), settings, timing, read_menu(settings.menu) if settings.menu else None
    )
    with exclusive(out, wait=False):
        if (out / INFO).exists():
            read_json(out / INFO, StudyInfo)
        else:
            claim_folder(out)
        if any(manifest.resolve() == plan.out / f"{name}.csv" for name in dictionary.STUDY):
            raise InputError(f"The study would write over {manifest}. Copy it under another name.")
        info = StudyInfo(1, _relative(manifest.resolve(), plan.out), settings, timing)
        write_json(out / INFO, info)
        (out / SESSIONS).mkdir(exist_ok=True)
        results = _measure(entries, plan, scheduler, workers, progress)
        return _write(plan.out, manifest.stem, results)


def _measure(
    entries: list[Entry],
    plan: Plan,
    scheduler: str | None,
    workers: int | None,
    progress: Progress | None,
) -> list[tuple[Entry, Outcome]]:
    jobs = defaultdict(list)
    for entry in entries:
        jobs[entry.path].append(entry)
    outcomes: dict[str, Outcome] = {}
    with _client(scheduler, min(workers or _spare_workers(), len(jobs))) as client:
        for entry, outcome in _outcomes(client, list(jobs.values()), plan):
            outcomes[entry.meal_id] = outcome
            if progress:
                progress(entry, outcome, len(outcomes), len(entries))
    return [(each, outcomes[each.meal_id]) for each in entries]


def _spare_workers() -> int:
    return max(min(CPU_COUNT, int(MEMORY_LIMIT / WORKER_BYTES)), 1)


@contextmanager
def _client(scheduler: str | None, workers: int) -> Iterator[Client]:
    if scheduler:
        try:
            client = Client(scheduler, timeout=CONNECT_S)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {scheduler}. Check that `dask scheduler` runs there."
            ) from error
        with client:
            if not client.nthreads():
                logging.getLogger(__name__).warning("Waiting for a `dask worker` to join.")
            yield client
        return
    with (
        dask.config.set({"distributed.worker.profile.enabled": False}),
        LocalCluster(
            host="127.0.0.1",
            dashboard_address=None,  # pyright: ignore[reportArgumentType]
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # its status pages, which stay
            n_workers=workers,
            threads_per_worker=1,
            memory_limit=0,  # nothing here can be spilled, so Dask could only stall
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def _outcomes(
    client: Client, jobs: list[list[Entry]], plan: Plan
) -> Iterator[tuple[Entry, Outcome]]:
    futures = {client.submit(process, job, plan, pure=False): job for job in jobs}
    suspects = []
    for future in as_completed(futures):
        job = futures.pop(future)
        try:
            yield from zip(job, future.result(), strict=True)
        except KilledWorker:
            suspects.append(job)
    # Dask blames every job that a dying worker held. Run alone, only the guilty one fails again.
    for job in suspects:
        try:
            yield from zip(job, client.submit(process, job, plan, pure=False).result(), strict=True)
        except KilledWorker:
            crash = Outcome(error="It ended every worker that read it. Replay it alone to see why.")
            yield from ((entry, crash) for entry in job)


def _write(out: Path, title: str, results: list[tuple[Entry, Outcome]]) -> list[Record]:
    tables: dict[str, list[Record]] = {name: [] for name in dictionary.STUDY}
    usual = _usual_method([outcome for _, outcome in results])
    for entry, outcome in results:
        keys = {name: getattr(entry, name) for name in dictionary.KEYS}
        tables["meals"].append(outcome.figures | _meal_row(entry, outcome, out, usual) | keys)
        tables["foods"] += [row | keys for row in outcome.foods]
        tables["bites"] += [row | keys for row in outcome.bites]
    others = dict.fromkeys(results[0][0].others, ("", "From the manifest"))
    columns = dictionary.STUDY | {"meals": dictionary.KEYS | others | dictionary.MEALS}
    for name, rows in tables.items():
        write_table(out / f"{name}.csv", columns[name], rows)
    definitions = [
        {"table": table, "column": name, "unit": unit, "meaning": meaning}
        for table in tables
        for name, (unit, meaning) in columns[table].items()
    ]
    write_table(out / "dictionary.csv", definitions[0], definitions)
    replace_file(out / PAGE, study_page(title, tables["meals"]))
    return tables["meals"]


def _usual_method(outcomes: list[Outcome]) -> str:
    """This code, if it measured any of the meals, and otherwise what measured most."""
    methods = Counter(filter(None, (each.figures.get("measured_by") for each in outcomes)))
    return max(methods, key=lambda m: (m.endswith(method_digest()), methods[m]), default="")


def _meal_row(entry: Entry, outcome: Outcome, out: Path, usual_method: str) -> Record:
    figures = outcome.figures
    review = [*figures.get("review", []), *figures.get("notes", []), outcome.error]
    if (method := figures.get("measured_by", usual_method)) != usual_method and STALE not in review:
        review.append(
            f"It was measured by mealscope {method}, and other meals by {usual_method}. "
            "List the recordings, so that all are measured alike."
        )
    return entry.others | {
        "status": "failed" if outcome.error else "review" if any(review) else "ok",
        "review": " ".join(filter(None, review)),
        "recording": entry.recording,
        "session_folder": _relative(outcome.session, out) if outcome.session else "",
        "dish_ids": " ".join(map(str, entry.dish_ids)),
        "scale_g": entry.scale_g,
        "weights": _relative(entry.weights, out) if entry.weights else "",
        "why_empty": why_empty(figures.get("empty", {})),
    }


def _relative(path: Path, start: Path) -> str:
    return Path(os.path.relpath(path, start) if path.drive == start.drive else path).as_posix()
