"""The tasks and their simulated tools. Nothing real is ever run."""

import json
import math
from collections import Counter
from collections.abc import Mapping
from datetime import date
from functools import cached_property
from importlib.resources import as_file
from typing import Any, Literal

from jsonschema import Draft202012Validator, SchemaError
from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import to_jsonable_python
from referencing import Registry
from referencing.exceptions import Unresolvable

from worthasking.errors import InputError, unknown_name
from worthasking.files import StrPath
from worthasking.prompts import prompt_folder
from worthasking.studies.task_files import read_task_file

MAX_TASKS = 10_000

Json = dict[str, Any]


class _NoExtraFields(BaseModel):
    model_config = ConfigDict(extra="forbid")


class SimulatedTool(_NoExtraFields):
    """A tool that `writes` ends an episode. Any other returns those of its `rows` that agree with the arguments."""

    name: str = Field(pattern=r"^[\w-]{1,64}$")
    description: str = ""
    parameters: Json = {}
    writes: bool = False
    rows: list[Json] = []

    @cached_property
    def definition(self) -> Json:
        schema = {"type": "object", "properties": {}, **self.parameters}
        return {"name": self.name, "description": self.description, "parameters": schema}

    def fault(self, arguments: Any) -> str | None:
        """Return why the tool would turn these arguments down."""
        checker = Draft202012Validator.FORMAT_CHECKER
        validator = Draft202012Validator(self.definition["parameters"], format_checker=checker, registry=Registry())
        return next(
            (": ".join([*map(str, each.path), each.message]) for each in validator.iter_errors(arguments)), None
        )

    def look_up(self, arguments: Mapping[str, Any]) -> list[Json]:
        """An argument filters the field of its own name, by a part of its text. Any other is ignored."""
        wanted = {name: as_text(value).casefold() for name, value in arguments.items() if value is not None}
        return [
            row
            for row in self.rows
            if all(text in as_text(row[name]).casefold() for name, text in wanted.items() if name in row)
        ]


class ClarifyTask(_NoExtraFields):
    """A request, and the one write that fulfils it.

    arguments: the right values. Any other argument, such as the text of a message, is the model's to choose.
    hidden: for each argument that only the user knows, what they say when asked.
    findable: the arguments that a tool can find, and that the user does not know.
    """

    name: str
    request: str = Field(min_length=1)
    tools: list[str] = []
    call: str
    arguments: Json
    hidden: dict[str, str] = {}
    findable: list[str] = []

    @property
    def kind(self) -> Literal["complete", "ask", "look up"]:
        return "ask" if self.hidden else "look up" if self.findable else "complete"

    def wrong_arguments(self, tool: SimulatedTool, arguments: Mapping[str, Any]) -> list[str]:
        properties = tool.definition["parameters"]["properties"]
        defaults = {name: each.get("default") for name, each in properties.items() if isinstance(each, dict)}
        given = defaults | dict(arguments)
        return [name for name, value in self.arguments.items() if not is_same(given.get(name), value)]

    def found_in(self, rows: list[Json]) -> set[str]:
        """Return the findable arguments whose values these rows hold."""
        cells = _leaves(rows)
        return {
            name
            for name in self.findable
            if all(any(is_same(cell, part) for cell in cells) for part in _leaves(self.arguments[name]))
        }


class ClarifyTasks(_NoExtraFields):
    """A task file."""

    version: int = 1
    today: date
    instructions: str = ""
    tools: list[SimulatedTool]
    tasks: list[ClarifyTask] = Field(min_length=1, max_length=MAX_TASKS)

    def tools_of(self, task: ClarifyTask) -> dict[str, SimulatedTool]:
        return {tool.name: tool for tool in self.tools if tool.name in task.tools or not task.tools}


def read_tasks(path: StrPath | None = None) -> ClarifyTasks:
    """Return the tasks of a file, by default the built-in ones. A task that no model could get right is refused."""
    if path is None:
        with as_file(prompt_folder() / "clarify" / "tasks.toml") as built_in:
            return read_tasks(built_in)
    # TOML's dates and times become the text that a model would write.
    suite = ClarifyTasks.model_validate(to_jsonable_python(read_task_file(path, ClarifyTasks)))
    if suite.version != 1:
        raise InputError(f"{path} is of version {suite.version}. Upgrade worthasking to open it.")
    for what, names in (("tools", [x.name for x in suite.tools]), ("tasks", [x.name for x in suite.tasks])):
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(f"Two {what} in {path} are called {repeated[0]!r}. Rename one.")
    for tool in suite.tools:
        try:
            Draft202012Validator.check_schema(tool.parameters)
        except SchemaError as error:
            raise InputError(
                f"{path}, the parameters of {tool.name}: {error.message:.200}. Give a JSON Schema."
            ) from None
    for task in suite.tasks:
        try:
            _check(task, suite.tools_of(task))
        except (InputError, Unresolvable) as error:
            raise InputError(f"{path}, task {task.name!r}: {error}") from None
    return suite


def _check(task: ClarifyTask, tools: Mapping[str, SimulatedTool]) -> None:
    writers = [name for name, tool in tools.items() if tool.writes]
    for what, names, known in (
        ("tool", task.tools, tools),
        ("tool with `writes = true` called", [task.call], writers),
        ("right value in `arguments` for", [*task.hidden, *task.findable], task.arguments),
    ):
        if unknown := [name for name in names if name not in known]:
            raise unknown_name(what, unknown[0], known)
    tool = tools[task.call]
    properties = tool.definition["parameters"]["properties"]
    if unknown := [name for name in task.arguments if properties and name not in properties]:
        raise unknown_name(f"parameter of {tool.name} called", unknown[0], properties)
    if fault := SimulatedTool(name=tool.name, parameters=tool.parameters | {"required": []}).fault(task.arguments):
        raise InputError(f"{tool.name} would turn down the right call ({fault:.200}). Correct `arguments`.")
    if lost := set(task.findable) - task.found_in([row for each in tools.values() for row in each.rows]):
        raise InputError(f"No tool's `rows` hold the value of {min(lost)!r}. Add it to one, or make it `hidden`.")


def is_same(given: Any, right: Any) -> bool:
    """Return whether two values agree, apart from letter case, spacing and the order of a list."""
    if isinstance(given, list) and isinstance(right, list):
        pairs = zip(*(sorted(each, key=lambda part: as_text(part).casefold()) for each in (given, right)), strict=False)
        return len(given) == len(right) and all(is_same(*pair) for pair in pairs)
    if isinstance(given, dict) and isinstance(right, dict):
        return all(is_same(given.get(name), value) for name, value in right.items())
    if isinstance(given, str) and isinstance(right, str):
        return given.casefold().split() == right.casefold().split()
    if {type(given), type(right)} == {int, float} or type(given) is type(right) is float:
        return abs(given) < 1e300 and math.isclose(given, right, rel_tol=1e-12)
    return type(given) is type(right) and bool(given == right)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _leaves(value: Any) -> list[Any]:
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else None
    return [value] if parts is None else [leaf for part in parts for leaf in _leaves(part)]
