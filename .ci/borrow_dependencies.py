"""Link into a folder what a plain install of a wheel would bring, and nothing else of this venv.

python .ci/borrow_dependencies.py FOLDER, where the wheel is already installed.
"""

import sys
from importlib.metadata import Distribution, distribution, distributions
from pathlib import Path

from packaging.requirements import Requirement

folder, seen = Path(sys.argv[1]), set()


def borrow_for(user: Distribution, extras: set[str]) -> None:
    for need in map(Requirement, user.requires or ()):
        wanted = not need.marker or any(need.marker.evaluate({"extra": x}) for x in {"", *extras})
        if wanted and (key := (need.name, *sorted(need.extras))) not in seen:
            seen.add(key)
            needed = distribution(need.name)
            for name in {file.parts[0] for file in needed.files or ()} - {"..", "__pycache__"}:
                if not (folder / name).exists():
                    (folder / name).symlink_to(needed.locate_file(name))
            borrow_for(needed, need.extras)


borrow_for(next(distributions(name="mealscope", path=[str(folder)])), set())
