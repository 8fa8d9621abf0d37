"""The cache of downloads. A file enters it only once it is whole and checked."""

import os
import re
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock
from platformdirs import user_cache_path

from hugiml.errors import InputError

if TYPE_CHECKING:
    from requests import Response

RETRIES = 4  # of a request that the server is too busy for
BACKOFF_SECONDS = 0.5  # doubled with each retry
_BUSY = (429, 500, 502, 503, 504)
_LONGEST_PAUSE_SECONDS = 60
_DOWNLOADS = 3  # of a file that arrives broken
_TIMEOUT_SECONDS = 60
_CHUNK_BYTES = 2**16
_OPENML_DATABASE_BUSY = "107"


class DownloadError(InputError):
    """A file could not be fetched whole. `status` is the server's, if it refused."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


def cache_folder() -> Path:
    return Path(os.environ.get("HUGIML_CACHE") or user_cache_path("hugiml-bench")).expanduser()


def cached(name: str, url: str, check: Callable[[Path], object], anew: bool = False) -> Path:
    """The cache's file `name`, which is downloaded if it is absent or wanted `anew`.

    `check` raises a ValueError for a broken download. It may also rewrite a sound one.
    """
    path = cache_folder() / name
    if path.exists() and not anew:
        return path
    partial = path.with_name(f"{path.name}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"):
            try:
                if anew or not path.exists():
                    _download_whole(url, partial, check)
                    partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
    except DownloadError as error:
        raise DownloadError(f"cannot download {url}: {error}", error.status) from None
    except OSError as error:
        raise DownloadError(f"cannot download {url} to {path}: {error}") from None
    return path


def _download_whole(url: str, path: Path, check: Callable[[Path], object]) -> None:
    """urllib3 retries a request until its answer begins. What breaks after that is retried here."""
    import requests
    from urllib3.exceptions import HTTPError, MaxRetryError
    from urllib3.util import Retry

    # Without a network every table of a panel fails, so that is not waited out.
    busy = Retry(
        RETRIES,
        connect=1,
        status_forcelist=_BUSY,
        backoff_factor=BACKOFF_SECONDS,
        retry_after_max=_LONGEST_PAUSE_SECONDS,
        raise_on_status=False,
    )
    broken = Retry(_DOWNLOADS - 1, backoff_factor=BACKOFF_SECONDS)
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=busy))
        session.headers["Accept-Encoding"] = "identity" if url.endswith(".gz") else "gzip"
        while True:
            try:
                with session.get(url, stream=True, timeout=_TIMEOUT_SECONDS) as response:
                    _save(response, path)
                check(path)
                return
            except DownloadError:
                raise
            except requests.RequestException as error:
                cause = error.args[0].reason if isinstance(error.args[0], MaxRetryError) else error
                raise DownloadError(str(cause)) from None
            except (HTTPError, ValueError, EOFError, zlib.error) as error:
                if not broken.total:
                    raise DownloadError(" ".join(str(error).split())) from None
                broken = broken.increment()
                broken.sleep()


def _save(response: "Response", path: Path) -> None:
    from tqdm import tqdm

    if not response.ok:
        body = response.raw.read(_CHUNK_BYTES, decode_content=True).decode(errors="replace")
        code, *words = (
            _field(body, name) for name in ("code", "message", "additional_information")
        )
        reason = "; ".join(filter(None, words)) or response.reason
        if code == _OPENML_DATABASE_BUSY:
            raise ValueError(reason)
        raise DownloadError(f"{reason} (status {response.status_code})", response.status_code)
    progress = tqdm(
        desc=f"Downloading {response.url.rpartition('/')[2]}",
        total=response.raw.length_remaining,
        unit="B",
        unit_scale=True,
        mininterval=0.2 if sys.stderr.isatty() else 30,  # a log keeps every update
        disable=path.name.endswith(".json.part"),  # a description is not worth a line
    )
    with progress, path.open("wb") as file:
        # Some servers label a .gz file as gzip-encoded, though it is to stay as it is.
        unpack = not path.name.endswith(".gz.part")
        for chunk in response.raw.stream(_CHUNK_BYTES, decode_content=unpack):
            file.write(chunk)
            progress.update(response.raw.tell() - progress.n if progress.total else len(chunk))


def _field(body: str, name: str) -> str:
    """A field of OpenML's account of an error, which is JSON or XML."""
    found = re.search(rf'"{name}"\s*:\s*"?((?:\\.|[^"\\}}])*)|<oml:{name}>([^<]*)', body)
    return " ".join((found[1] or found[2] or "").replace("\\", "").split())[:300] if found else ""
