"""A recording's session in a study: measured if need be, and never left half replaced."""

import hashlib
import importlib.metadata
import os
import re
import shutil
import uuid
from pathlib import Path

import msgspec
from msgspec.structs import replace as revise

from ...analysis.summary import Observed
from ...files.lock import exclusive
from ...foods.menu import Menu
from ..method import method_digest
from ..results.analysis import CHOICES, CORRECTIONS, Additions, log_digest
from ..results.derived import REPORT
from ..session import EVENTS, INFO, MENU, About, load_session, read_info
from ..settings import Settings
from .manifest import Entry

SESSIONS, SUPERSEDED, FINGERPRINT = "sessions", "superseded", "fingerprint.txt"


def session_folder(out: Path, recording: str) -> Path:
    """Named after the recording alone, so that mending a label in the manifest replays nothing."""
    stem = re.sub(r"[^\w-]+", "-", Path(recording).stem).strip("-")[:40] or "meal"
    return out / SESSIONS / f"{stem}-{_digest(Path(recording).as_posix())[:8]}"


def is_current(folder: Path, settings: Settings, menu: Menu | None) -> bool:
    """Whether it was measured with these options, and by this very code."""
    return (
        _stamp(folder).startswith(_options(settings, menu))
        and (folder / INFO).exists()
        and read_info(folder).method == method_digest()
    )


def replay_if_changed(
    entry: Entry, folder: Path, about: About, settings: Settings, menu: Menu | None
) -> bool:
    """The session of a recording that has been archived stands, since nothing can replace it."""
    _recover(folder)
    pair, inputs = entry.pair, [entry.path]
    source: object = _stats(entry.path)
    if pair:
        inputs = [*pair.before, *pair.after]
        portions = [] if pair.before or not menu else [entry.foods, menu]
        source = [*map(_stats, inputs), pair.scale, pair.focal_px, pair.depth_scale, portions]
    fingerprint = f"{_options(settings, menu)} {_digest(source)}"
    unchanged = _stamp(folder) == fingerprint and is_current(folder, settings, menu)
    if unchanged or (_stamp(folder) and not any(each.exists() for each in inputs)):
        return False

    # A session takes its name only when it is whole, so a killed worker leaves just a draft.
    draft = folder.with_name(f".{folder.name}.{uuid.uuid4().hex}")
    try:
        if pair:
            pair.measure(draft, settings, entry.foods, about)
        else:
            _replay(entry.path, draft, settings, about)
        (draft / REPORT).unlink(missing_ok=True)  # it names the draft
        (draft / FINGERPRINT).write_text(fingerprint)
        with exclusive(folder):
            if folder.exists():
                _supersede(folder, draft, folder.parents[1])
            draft.rename(folder)
    finally:
        _recover(folder)
    return True


def _replay(recording: Path, out: Path, settings: Settings, about: About) -> None:
    from ...stream.recording import open_recording
    from ..runner import Outputs, run

    run(open_recording(recording), out, settings, about, Outputs(quiet=True))


def _retired(folder: Path) -> Path:
    return folder.with_name(f".{folder.name}.old")


def _recover(folder: Path) -> None:
    """Take the old session back if the new one never took its place, and clear the drafts."""
    if not folder.exists() and _retired(folder).exists():
        _retired(folder).rename(folder)
    for stale in folder.parent.glob(f".{folder.name}.*"):
        shutil.rmtree(stale, ignore_errors=True)


def _supersede(old: Path, new: Path, out: Path) -> None:
    """A person's work is carried over if the events are the same, and otherwise set aside."""
    work = [name for name in (CHOICES, CORRECTIONS) if (old / name).exists()]
    if (old / EVENTS).exists() and log_digest(old) == log_digest(new):
        for name in (*work, MENU):
            if (old / name).exists() and not (new / name).exists():
                shutil.copy(old / name, new / name)
    elif CORRECTIONS in work or (work and _has_own_choices(old)):
        kept = out / SUPERSEDED / f"{old.name}-{uuid.uuid4().hex[:6]}"
        kept.parent.mkdir(exist_ok=True)
        info = load_session(new).info
        note = f"It was measured again, without what was added by hand. That is in {SUPERSEDED}/."
        revise(info, notes=[*info.notes, note]).save(new)
        shutil.copytree(old, kept)
    old.rename(_retired(old))


def _has_own_choices(folder: Path) -> bool:
    choices = Additions.read(folder).choices
    weighed = not all(each.from_manifest for each in choices.weights)
    return bool(choices.diners) or weighed or choices.observed != Observed()


def _stamp(folder: Path) -> str:
    return (folder / FINGERPRINT).read_text() if (folder / FINGERPRINT).exists() else ""


def _options(settings: Settings, menu: Menu | None) -> str:
    """Changes with whatever the user gives, but the recording, that could change the events."""
    inputs = [settings.weights, settings.profiles, settings.model, settings.head]
    parts = [
        importlib.metadata.version("mealscope"),
        revise(settings, weights=None, profiles=None, menu=None, model=None, head=None),
        [(food.name, food.looks_like) for food in menu.foods] if menu else None,
        [_stats(Path(each)) if each else None for each in inputs],
    ]
    return _digest(parts)


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()


def _stats(path: Path) -> list[tuple[int, int]]:
    files = [Path(root, name) for root, _, names in os.walk(path) for name in names] or [path]
    stats = (file.stat() for file in sorted(files) if file.is_file() and file.name[0] != ".")
    return [(each.st_size, int(each.st_mtime)) for each in stats]
