"""Downloads that are cached whole, or not at all."""

import hashlib
import http.client
import urllib.request
from collections.abc import Callable
from pathlib import Path

from offrl.core.console import progress
from offrl.core.errors import InputError
from offrl.core.files import staged

PATIENCE_SECONDS = 4


class DownloadError(InputError):
    """The caller adds the remedy."""


def download(url: str, path: Path, check: Callable[[Path], object]) -> None:
    """Fetch `url` to `path`. `check` raises InputError on a file that cannot be used, which is then not kept."""
    try:
        with urllib.request.urlopen(url, timeout=PATIENCE_SECONDS) as response, staged(path) as temporary:
            size = int(response.headers.get("Content-Length") or 0)
            with temporary.open("wb") as file, progress(size or None, path.name, "B") as bar:
                while chunk := response.read(2**20):
                    bar.update(file.write(chunk))
            if temporary.stat().st_size < size:
                raise DownloadError(f"{url}: it broke off after {temporary.stat().st_size:,} of {size:,} bytes")
            try:
                check(temporary)
            except InputError:
                raise DownloadError(f"{url}: what arrived is not a readable dataset") from None
    except (OSError, http.client.HTTPException, ValueError) as error:
        raise DownloadError(f"{url}: {getattr(error, 'reason', error)}") from None


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
