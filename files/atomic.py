"""Files that are never left half written."""

import os
import uuid
from pathlib import Path


def replace_file(path: Path, content: bytes) -> None:
    """After a crash or a full disk, the file holds either its old content or the new."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}")  # not another writer's
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
