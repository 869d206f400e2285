"""Reading and writing users' files, with errors that name the file."""

import os
import secrets
from pathlib import Path

from worthasking.errors import InputError

StrPath = str | os.PathLike[str]

MAX_FILE_BYTES = 1_000_000_000


def read_bytes(path: StrPath, *, max_bytes: int = MAX_FILE_BYTES) -> bytes:
    """Return a file's content, refusing one larger than `max_bytes` before reading it."""
    try:
        with Path(path).open("rb") as file:
            size_bytes = os.fstat(file.fileno()).st_size
            # A pipe reports no size, so its read is bounded instead.
            content = file.read(size_bytes or max_bytes + 1) if size_bytes <= max_bytes else b""
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if max(size_bytes, len(content)) > max_bytes:
        raise InputError(f"{path} is larger than the limit of {max_bytes / 1e6:,.0f} MB. Use a smaller file.")
    return content


def read_text(path: StrPath, *, max_bytes: int = MAX_FILE_BYTES) -> str:
    """Return a file's text, whatever its encoding."""
    from charset_normalizer import from_bytes

    match = from_bytes(read_bytes(path, max_bytes=max_bytes)).best()
    if match is None:
        raise InputError(f"{path} is not a text file. Save it as UTF-8 text.")
    return str(match)


def write_file(path: StrPath, content: str | bytes) -> None:
    """Replace a file in one step, so that a full disk or a kill leaves the earlier one whole."""
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.part")
    try:
        with draft.open("xb") as file:
            file.write(content.encode(errors="replace") if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None
    finally:
        draft.unlink(missing_ok=True)
