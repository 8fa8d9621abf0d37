"""Write into a user's project without changing anything that is there."""

from pathlib import Path

TEMPLATES = Path(__file__).parents[1] / "templates"


def write_new(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as file:
            file.write(content)
    except FileExistsError:
        print(f"kept {path}, which exists")
    else:
        print(f"wrote {path}")


def append(path: Path, text: str) -> None:
    """Add a paragraph to the end of a file, with the file's own line ends."""
    if not path.exists():
        write_new(path, text.encode())
        return
    before = path.read_bytes()
    gap = "\n" if before.endswith(b"\n") else "\n\n"
    with path.open("a", encoding="utf-8", newline="\r\n" if b"\r\n" in before else "\n") as file:
        file.write(gap + text if before else text)
    print(f"added to {path}")
