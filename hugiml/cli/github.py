"""`hugiml init --ci github`: the files with which GitHub Actions and tox gate a project."""

import json
import re
import sys
import tomllib
from pathlib import Path

from hugiml.cli.own_wheel import own_wheel
from hugiml.cli.project_files import TEMPLATES, append, write_new
from hugiml.errors import InputError
from hugiml.run.identity import stock_versions

_IGNORED = (".bench/", ".benchmarks/", ".tox/", "benchmarks/baseline*/predictions/")
_REQUIREMENTS = "benchmarks/requirements-gate.txt"
_OUR_TOX_FILE = b"# Written by `hugiml init`"


def set_up_github(project: Path) -> None:
    pyproject = project / "pyproject.toml"
    settings = _read_settings(pyproject)
    is_package = (
        "project" in settings or "build-system" in settings or (project / "setup.py").exists()
    )
    name, content = own_wheel()
    wheel = f"benchmarks/wheels/{name}"
    write_new(project / wheel, content)
    write_new(project / _REQUIREMENTS, _requirements(wheel).encode())
    _write_workflow(project, is_package)
    _write_tox(project, wheel, is_package, "tox" in settings.get("tool", {}))
    if "gate" not in settings.get("tool", {}).get("hugiml", {}):
        _add_settings(pyproject)
    _ignore(project / ".gitignore")


def _read_settings(pyproject: Path) -> dict:
    try:
        return tomllib.loads(_text_of(pyproject))
    except ValueError as error:
        raise InputError(f"{pyproject}: {error}") from error


def _requirements(wheel: str) -> str:
    lines = [
        "# What the gate runs on. A case is reused only under the versions that made the baseline.",
        f"./{wheel}",
        *(f"{name}=={version}" for name, version in stock_versions().items()),
    ]
    return "\n".join(lines) + "\n"


def _write_workflow(project: Path, is_package: bool) -> None:
    # GitHub reads workflows only at the top of a repository.
    here = project.resolve()
    top = next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)
    inside = here.relative_to(top)
    if is_package:
        install = " ."
    else:
        install = " -r requirements.txt" if (project / "requirements.txt").exists() else ""
    workflow = _filled(
        "workflow.yml.in",
        FOLDER=json.dumps(inside.as_posix()),
        REQUIREMENTS_PATH=json.dumps((inside / _REQUIREMENTS).as_posix()),
        PYTHON=f"{sys.version_info.major}.{sys.version_info.minor}",
        PROJECT=install,
    )
    name = "-".join([*inside.parts, "benchmarks.yml"])
    write_new((top if inside.parts else project) / ".github/workflows" / name, workflow.encode())


def _write_tox(project: Path, wheel: str, is_package: bool, in_pyproject: bool) -> None:
    """Where the project has settings of its own for tox, ours get another name."""
    file, command = project / "tox.ini", "tox"
    if file.exists():
        is_taken = not file.read_bytes().startswith(_OUR_TOX_FILE)
    else:
        is_taken = in_pyproject or (project / "tox.toml").exists()
    if is_taken:
        file, command = project / "tox-benchmarks.ini", "tox -c tox-benchmarks.ini"
    package = "wheel" if is_package else "skip"
    write_new(file, _filled("tox.ini.in", TOX=command, PACKAGE=package, WHEEL=wheel).encode())


def _add_settings(pyproject: Path) -> None:
    ours = _filled("settings.toml.in")
    try:
        tomllib.loads(f"{_text_of(pyproject)}\n{ours}")
    except ValueError:
        print(f"kept {pyproject}, whose inline table of settings cannot be added to")
    else:
        append(pyproject, ours)


def _ignore(gitignore: Path) -> None:
    present = gitignore.read_bytes().split() if gitignore.exists() else []
    if missing := [pattern for pattern in _IGNORED if pattern.encode() not in present]:
        append(gitignore, "\n".join(missing) + "\n")


def _text_of(file: Path) -> str:
    return file.read_text("utf-8-sig") if file.exists() else ""


def _filled(template: str, **values: str) -> str:
    """A template's own `$` and braces belong to GitHub and tox, so its gaps are written @NAME@."""
    text = (TEMPLATES / "github" / template).read_text("utf-8")
    return re.sub(r"@([A-Z_]+)@", lambda gap: values[gap[1]], text)
