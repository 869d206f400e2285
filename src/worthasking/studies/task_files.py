"""Reading a benchmark's tasks from TOML or JSON."""

import json
import tomllib
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from worthasking.errors import InputError, describe_invalid
from worthasking.files import StrPath, read_text

MAX_TASK_FILE_BYTES = 20_000_000

_Form = TypeVar("_Form", bound=BaseModel)


def read_task_file(path: StrPath, form: type[_Form]) -> _Form:
    text, is_json = read_text(path, max_bytes=MAX_TASK_FILE_BYTES), Path(path).suffix.lower() == ".json"
    try:
        return form.model_validate(json.loads(text) if is_json else tomllib.loads(text))
    except ValidationError as error:
        raise InputError(f"{path}, {describe_invalid(error)}. Correct that entry.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid {'JSON' if is_json else 'TOML'}: {error}. Correct that line.") from None
