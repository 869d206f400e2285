"""Reading and writing users' files, with errors that name the file."""

import logging
import os
import re
import runpy
import secrets
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from worthasking.errors import InputError

StrPath = str | os.PathLike[str]

MAX_FILE_BYTES = 1_000_000_000

# Nearly any bytes are valid Windows-1252, but another alphabet shows in it as whole words of accented letters.
_OTHER_ALPHABET = re.compile(r"[À-ÿ]{4}|\b[À-ÿ]{3}\b")


def read_bytes(path: StrPath, *, max_bytes: int = MAX_FILE_BYTES) -> bytes:
    """Return a file's content, refusing one larger than `max_bytes` before reading it."""
    try:
        with Path(path).open("rb") as file:
            size_bytes = os.fstat(file.fileno()).st_size
            # A pipe reports no size, so its read is bounded instead.
            content = file.read(size_bytes or max_bytes + 1) if size_bytes <= max_bytes else b""
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except ValueError:
        raise InputError(f"Cannot read {path!r}: no file can have this name. Check the path.") from None
    if max(size_bytes, len(content)) > max_bytes:
        raise InputError(f"{path} is larger than the limit of {max_bytes / 1e6:,.0f} MB. Use a smaller file.")
    return content


def read_text(path: StrPath, *, max_bytes: int = MAX_FILE_BYTES) -> str:
    """Return the text of a file in UTF-8, UTF-16 or Windows-1252."""
    return decode_text(read_bytes(path, max_bytes=max_bytes), path)


def decode_text(content: bytes, path: StrPath) -> str:
    """Return the text of bytes that came from `path`."""
    from charset_normalizer import from_bytes

    # An empty sample turns off the statistics, which misread short files ("£5" in UTF-8 as Japanese).
    # What is left is the first of these encodings in which the whole content is valid.
    encodings = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252"]
    match = from_bytes(content, steps=1, chunk_size=0, cp_isolation=encodings, preemptive_behaviour=False).best()
    if match is None or "\0" in str(match)[:4] or (match.encoding == "cp1252" and _OTHER_ALPHABET.search(str(match))):
        raise InputError(f"{path} is not a text file in a known encoding. Save it as UTF-8 text.")
    if match.encoding == "cp1252":
        doubt = "%r is not UTF-8, and was read as Windows-1252. If its letters look wrong, save it as UTF-8."
        logging.getLogger("worthasking").warning(doubt, str(path))
    return str(match)


def write_file(path: StrPath, content: str | bytes) -> None:
    """Replace a file in one step, so that a full disk or a kill leaves the earlier one whole."""
    target = Path(path).resolve()
    draft = target.parent / f".{target.name[:50]}.{secrets.token_hex(4)}.part"
    try:
        if target.exists() and not target.is_file():
            raise InputError(f"Cannot write {path}: it is a folder, a pipe or a device. Give the path of a file.")
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)  # a private file stays private
            file.write(content.encode(errors="replace") if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def load_function(reference: str, default_name: str, parameters: str) -> tuple[str, Callable[..., Any]]:
    """Run the user's `FILE.py` or `FILE.py:NAME`, and return the function's name and the function."""
    stem, found, name = reference.rpartition(".py")
    path, name = (Path(f"{stem}.py"), name.removeprefix(":") or default_name) if found else (Path(name), default_name)
    sys.path.append(str(path.resolve().parent))  # so that it can import its neighbours, as a script can
    try:
        function = runpy.run_path(str(path)).get(name)
    except Exception as error:
        raise InputError(f"Cannot load {path}: {error!r:.300}. Check the path and the code.") from error
    if not callable(function):
        remedy = f"Define {name}({parameters}), or name another after a colon."
        raise InputError(f"{path} has no function {name!r}. {remedy}")
    return name, function
