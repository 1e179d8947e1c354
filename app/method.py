"""Which code measured a meal. A version's name does not say: code changes between releases."""

import hashlib
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
# From frames to events. Tables and pages are worked out from the events again each time.
FOLDERS = ("stream", "slam", "scene", "foods", "completion", "intake", "app/stills", "app/trays")
FILES = ("app/naming.py", "app/runner.py", "app/senses.py", "app/settings.py", "app/tracker.py")
LEFT_OUT = ("__pycache__", "/.", "foods/posts/", "foods/learn/", "/training/")
TEXTS = (".py", ".txt", ".json")


@cache
def method_digest(package: Path = PACKAGE) -> str:
    """Of the measuring code and the weights that come with it. The same on every machine."""
    paths = [path for folder in FOLDERS for path in (package / folder).rglob("*")]
    names = [*FILES, *(path.relative_to(package).as_posix() for path in paths if path.is_file())]
    digest = hashlib.sha256()
    for name in sorted(names):
        if not any(part in name for part in LEFT_OUT):
            content = (package / name).read_bytes()
            content = content.replace(b"\r\n", b"\n") if name.endswith(TEXTS) else content
            digest.update(name.encode() + hashlib.sha256(content).digest())
    return digest.hexdigest()[:12]
