"""A temporary folder with no set end."""

import shutil
import tempfile
import weakref
from pathlib import Path


class ScratchFolder:
    """Only its owner can read it. It goes when this object does, or when Python exits."""

    def __init__(self, purpose: str) -> None:
        self.path = Path(tempfile.mkdtemp(prefix=f"hugiml-{purpose}-"))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)
