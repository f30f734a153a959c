"""Files appear whole or not at all, whatever kills the writer."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def staged(path: Path, replace: bool = True) -> Iterator[Path]:
    """A temporary name to write to, which becomes `path` if the block succeeds.

    With `replace=False` the first writer wins: a hard link is atomic, also on network file systems, and needs no lock.
    """
    temporary = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        with temporary.open("r+b") as file:
            os.fsync(file.fileno())
        if replace:
            temporary.replace(path)
        else:
            with suppress(FileExistsError):
                os.link(temporary, path)
    except OSError as error:
        if error.errno and error.filename in (None, str(temporary)):
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):
            temporary.unlink()


def write_whole(path: Path, content: bytes | str, replace: bool = True) -> None:
    with staged(path, replace) as temporary:
        temporary.write_bytes(content.encode() if isinstance(content, str) else content)
