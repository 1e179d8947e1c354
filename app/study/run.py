"""A study: every meal of a manifest on Dask, then tidy tables and a page."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

import dask.config
from dask.system import CPU_COUNT
from distributed import Client, KilledWorker, LocalCluster, as_completed
from distributed.system import MEMORY_LIMIT
from msgspec.structs import replace as revise

from ...analysis import ward
from ...analysis.measures import Timing
from ...analysis.tables import Record
from ...files.errors import InputError
from ...files.lock import exclusive
from ...foods.menu import read_menu
from ..output import claimed, write_json
from ..results.analysis import read_json
from ..settings import Settings
from .manifest import Entry, read_manifest
from .meal import Outcome, process
from .plan import INFO, Plan, StudyInfo, relative
from .replay import SESSIONS
from .reports import tidy_reports, write_failure
from .rows import usual_method
from .tables import TABLES, write_study

WORKER_BYTES = 1.5e9  # a replay, with room to spare
CONNECT_S = 10
LOCAL_CONFIG = {
    "distributed.worker.profile.enabled": False,
    # Dask has every freed array handed back to the system, which costs a page fault a page.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
}

Progress = Callable[[Entry, Outcome, int, int], None]  # with the meals done, and all


def run_study(
    manifest: Path,
    out: Path,
    settings: Settings = Settings(),  # noqa: B008
    timing: Timing = Timing(),  # noqa: B008
    scheduler: str | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> dict[str, list[Record]]:
    """Start or resume a study, and return its tables."""
    entries = read_manifest(manifest)
    if settings.menu:  # a review, or a worker, may run in another folder
        settings = revise(settings, menu=str(Path(settings.menu).resolve()))
    menu = read_menu(settings.menu) if settings.menu else None
    plan = Plan(out.resolve(), settings, timing, menu)
    for path in {each.menu for each in entries if each.menu}:
        read_menu(path)  # a mistake in one is said now, and not after hours of replay
    inputs = {manifest.resolve(), *(each.ratings for each in entries)}
    with exclusive(out, wait=False):
        with (
            nullcontext(read_json(out / INFO, StudyInfo)) if (out / INFO).exists() else claimed(out)
        ):
            names = [
                *TABLES,
                *(ward.TABLES if any(e.pair or not e.is_recording for e in entries) else ()),
            ]
            if lost := inputs & {plan.out / f"{name}.csv" for name in names}:
                raise InputError(f"The study would write over {lost.pop()}. Give it another name.")
            info = StudyInfo(1, relative(manifest.resolve(), plan.out), settings, timing)
            write_json(out / INFO, info)
        (out / SESSIONS).mkdir(exist_ok=True)
        plan = replace(plan, method=usual_method(entries, plan))
        tidy_reports(entries, plan)
        results = _measure(entries, plan, scheduler, workers, progress)
        return write_study(plan.out, manifest.stem, results)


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
        dask.config.set(LOCAL_CONFIG),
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
            for entry in job:
                write_failure(entry, crash.error, plan)
                yield entry, crash
