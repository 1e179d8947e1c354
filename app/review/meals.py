"""The meals under review: one session, or the rows of a study."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from ...analysis.edits import Corrections
from ...analysis.summary import Summary, to_review
from ...files.errors import InputError
from ...files.spreadsheet import read_table
from ...foods.menu import read_menu
from ...viz.pages.review import Waiting
from ..results.analysis import Additions, Analysis, analyse, read_json
from ..results.derived import title_of, write_analysis
from ..results.revision import follows, keep_corrections
from ..session import changing, load_session
from ..study.manifest import Entry, read_manifest
from ..study.meal import Outcome, outcome_of, process
from ..study.plan import INFO, Plan, StudyInfo
from ..study.rows import folder_of, results_of, usual_method
from ..study.tables import write_study


@dataclass(frozen=True)
class Shown:
    title: str
    summary: Summary
    analysis: Analysis | None  # a bite table has none, and cannot be corrected


class SessionMeals:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.shown(0)  # whatever is wrong with it is said before a browser opens

    def __len__(self) -> int:
        return 1

    def folder(self, _number: int) -> Path:
        return self._folder

    def shown(self, _number: int) -> Shown:
        return self._shown(analyse(load_session(self._folder)))

    def save(self, _number: int, corrections: Corrections) -> Shown:
        return self._shown(_save(self._folder, corrections, with_results=True))

    def _shown(self, analysis: Analysis) -> Shown:
        title = title_of(analysis.facts) or self._folder.resolve().name
        return Shown(title, analysis.summary, analysis)


class StudyMeals:
    """Nothing is measured here. Each correction renews the study's tables and pages."""

    def __init__(self, out: Path, shuffled: bool) -> None:
        info, out = read_json(out / INFO, StudyInfo), out.resolve()
        manifest, menu = (out / info.manifest).resolve(), info.settings.menu
        self.title, self._listed = manifest.stem, read_manifest(manifest)
        plan = Plan(out, info.settings, info.timing, read_menu(menu) if menu else None)
        self._plan = replace(plan, method=usual_method(self._listed, plan))
        self._jobs: dict[Path, list[Entry]] = defaultdict(list)
        for entry in self._listed:
            self._jobs[entry.path].append(entry)
        self._outcomes: dict[str, Outcome] = {}
        causes = _causes_of_failure(out)
        for job in self._jobs.values():
            self._read(job, causes)
        # A manifest's order often gives the condition away.
        self._entries = sorted(self._listed, key=_shuffling_key) if shuffled else self._listed

    def __len__(self) -> int:
        return len(self._entries)

    def waiting(self) -> list[Waiting]:
        """Those with something to look into come first."""
        meals = []
        for number, entry in enumerate(self._entries):
            figures, error = (outcome := self._outcomes[entry.meal_id]).figures, outcome.error
            accepted = sum("accepted" in bite["correction"] for bite in outcome.bites)
            counts = len(outcome.bites), accepted, figures.get("corrections", 0)
            meals.append(Waiting(number, entry.meal_id, to_review(figures), *counts, error))
        return sorted(meals, key=lambda each: (bool(each.error), not each.review))

    def folder(self, number: int) -> Path:
        return folder_of(self._entries[number], self._plan)

    def shown(self, number: int) -> Shown:
        job = self._jobs[(entry := self._entries[number]).path]
        result = results_of(job, self._plan)[job.index(entry)]
        return Shown(title_of(result.summary.figures), result.summary, result.analysis)

    def save(self, number: int, corrections: Corrections) -> Shown:
        job = self._jobs[(entry := self._entries[number]).path]
        _save(self.folder(number), corrections, with_results=not entry.is_recording)
        for each, outcome in zip(job, process(job, self._plan, replay=False), strict=True):
            self._outcomes[each.meal_id] = outcome
        results = [(each, self._outcomes[each.meal_id]) for each in self._listed]
        write_study(self._plan.out, self.title, results)
        return self.shown(number)

    def _read(self, job: list[Entry], causes: dict[str, str]) -> None:
        """A meal that failed stays so, though it may have an older session."""
        try:
            if cause := causes.get(job[0].recording):
                raise InputError(cause)
            outcomes = list(map(outcome_of, results_of(job, self._plan)))
        except (InputError, OSError) as error:
            outcomes = [Outcome(error=str(error))] * len(job)
        self._outcomes |= {each.meal_id: own for each, own in zip(job, outcomes, strict=True)}


Meals = SessionMeals | StudyMeals


def _save(folder: Path, corrections: Corrections, with_results: bool) -> Analysis:
    with changing(folder) as session:
        old = Additions.read(folder)
        if not follows(corrections, old.corrections):
            raise InputError("This meal was corrected elsewhere meanwhile. Reload the page.")
        analysis = keep_corrections(session, old, corrections)
        if with_results:
            write_analysis(analysis)
    return analysis


def _causes_of_failure(out: Path) -> dict[str, str]:
    """By recording."""
    if not (out / "meals.csv").exists():
        raise InputError(f"The study in {out} has not finished. Run `mealscope study` again.")
    columns = {name: [] for name in ("recording", "status", "review")}
    rows = read_table(out / "meals.csv", columns, columns)
    return {r.text("recording"): r.text("review") for r in rows if r.text("status") == "failed"}


def _shuffling_key(entry: Entry) -> bytes:
    return hashlib.sha256(entry.meal_id.encode()).digest()
