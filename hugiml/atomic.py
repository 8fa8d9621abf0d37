"""Write files safely: in one step, and out of version control where they are private."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4


@contextmanager
def replacing(path: Path, *, synced: bool = True) -> Iterator[BinaryIO]:
    """Leave either the old file or the whole new one, whatever happens meanwhile.

    Unless it is `synced`, a power cut in the next seconds may damage the file. That suits one that
    is checked when it is read and can be made again, and saves waiting for the disk.
    """
    draft = path.with_name(f".{path.name}.{uuid4().hex[:8]}.tmp")
    try:
        with draft.open("wb") as file:
            yield file
            if synced:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def private_folder(path: Path) -> Path:
    """Make a folder that git ignores, so that committing a run does not publish its content."""
    if not (path / ".gitignore").exists():
        path.mkdir(exist_ok=True)
        (path / ".gitignore").write_text("*\n")
    return path
