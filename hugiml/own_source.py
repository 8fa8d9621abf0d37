"""A digest of this package's files, since a checkout changes while its version stays the same."""

from functools import cache
from hashlib import sha256
from pathlib import Path


@cache
def own_source(*parts: str) -> str:
    """Of the named subpackages and modules, or else of all."""
    root = Path(__file__).parent
    files = sorted(file for pattern in ("*.py", "*.npz") for file in root.rglob(pattern))
    kept = (file for file in files if not parts or file.relative_to(root).parts[0] in parts)
    return sha256(b"".join(file.read_bytes() for file in kept)).hexdigest()
