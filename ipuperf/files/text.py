"""A file's text, and writing files so that a failure leaves the old ones whole."""

import bz2
import gzip
import lzma
import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

FilePath = str | os.PathLike[str]
OPENERS: dict[str, Callable[..., IO[str]]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def read_text(path: FilePath) -> str:
    """UTF-8 text with plain line feeds, decompressed if the suffix says so."""
    path = Path(path).expanduser()
    with OPENERS.get(path.suffix.lower(), open)(path, "rt", encoding="utf-8-sig") as stream:
        try:
            text = stream.read()
        except UnicodeDecodeError:
            raise ValueError("this is not UTF-8 text; save it as UTF-8 (in a spreadsheet, 'CSV UTF-8')") from None
        except (EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error) as error:
            raise ValueError(f"it cannot be decompressed ({error}); fetch it again, or fix its suffix") from None
    if "\0" in text:
        raise ValueError("this is not UTF-8 text: it holds NUL bytes; unpack it, or save it as UTF-8")
    return text


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines, counted from 1, without splitting the whole text."""
    return enumerate((match[0] for match in re.finditer(r"^.*$", text, re.MULTILINE)), 1)


@contextmanager
def naming(path: FilePath) -> Iterator[None]:
    """Put the file's name before any ValueError raised inside."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


@contextmanager
def staging(folder: FilePath) -> Iterator[Path]:
    """A scratch folder whose files move into ``folder``, but only if the block succeeds."""
    folder = Path(folder).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".staging-", dir=folder) as scratch:
        yield Path(scratch)
        for file in Path(scratch).iterdir():
            file.replace(folder / file.name)
