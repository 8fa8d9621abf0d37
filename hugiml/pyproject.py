"""The settings that a project keeps in its pyproject.toml."""

import tomllib
from pathlib import Path

from hugiml.errors import InputError, unknown_name
from hugiml.options import option_fields


def project_table(folder: Path) -> tuple[Path | None, dict]:
    """The nearest pyproject.toml at or above the folder, and its `[tool.hugiml]`."""
    folder = folder.resolve()
    files = (place / "pyproject.toml" for place in (folder, *folder.parents))
    if (path := next(filter(Path.is_file, files), None)) is None:
        return None, {}
    try:
        table = tomllib.loads(path.read_text("utf-8-sig")).get("tool", {}).get("hugiml", {})
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {error}") from error
    if not isinstance(table, dict):
        raise InputError(f"{path}: [tool.hugiml] must be a table")
    table = {key.replace("-", "_"): value for key, value in table.items()}
    known = [*option_fields(), "gate"]
    for key in table:
        if key not in known:  # or a default would stay in force without anyone knowing
            raise InputError(f"{path}: {unknown_name('[tool.hugiml] key', key, known)}")
    return path, table
