"""Tools, proposals and corruptions for the gate's benchmark, from SGD and BFCL."""

import json
import random
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date
from itertools import combinations
from pathlib import Path

TODAY = date(2019, 3, 1)
STRANGE_WORDS = ["Zanzibar", "walrus", "Okafor", "lantern", "Trieste", "quartz"]


def read_lines(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text().splitlines()]


@dataclass
class Episode:
    half: int
    tool: dict
    utterance: str
    stated: dict
    truth: dict
    proposed: dict
    required: list
    defaults: dict
    questions: list


def sgd_episodes(folder: Path, seed: int = 0) -> list[Episode]:
    """The agent proposes what was stated, else the default, the most common choice or another episode's value."""
    services = {each["service_name"]: each for each in json.loads((folder / "sgd_schemas.json").read_text())}
    rows, rng = read_lines(folder / "sgd_episodes.jsonl"), random.Random(seed)
    common, seen = defaultdict(Counter), defaultdict(list)
    for line in read_lines(folder / "sgd_argument_counts.jsonl"):
        for values, count in line["counts"]:
            for name, value in zip(line["slots"], values, strict=True):
                common[line["service"], name][value] += count * (value is not None)
    for index, row in enumerate(rows):
        for name, value in row["call_arguments"].items():
            seen[row["service"], name].append((index, value))
    episodes = []
    for index, row in enumerate(rows):
        service, slots = services[row["service"]], {slot["name"]: slot for slot in row["slots"]}
        stated = {name: value for name, value in row["informed"].items() if name in slots}
        defaults = {name: slot["default"] for name, slot in slots.items() if not slot["required"]}
        truth = {name: stated.get(name, row["call_arguments"].get(name, defaults.get(name))) for name in slots}
        if None in truth.values():
            continue
        proposed = defaults | stated
        for name in slots.keys() - proposed.keys():
            proposed[name] = None
        for name in (name for name in slots if proposed[name] is None):
            others = [value for other, value in seen[row["service"], name] if other != index] or ["unknown"]
            counts = common[row["service"], name]
            proposed[name] = (
                counts.most_common(1)[0][0] if slots[name]["allowed_values"] and counts else rng.choice(others)
            )
        required = [name for name in slots if name not in defaults]
        tool = _sgd_tool(service, row["intent"], slots, required)
        episodes.append(
            Episode(
                index % 2, tool, row["first_utterance"], stated, truth, proposed, required, defaults, row["questions"]
            )
        )
    return episodes


def _sgd_tool(service: dict, intent: str, slots: dict, required: list) -> dict:
    descriptions = {slot["name"]: slot["description"] for slot in service["slots"]}
    properties = {}
    for name, slot in slots.items():
        properties[name] = {"type": "string", "description": descriptions[name]}
        if slot["allowed_values"]:
            properties[name]["enum"] = slot["allowed_values"] + ["dontcare"] * (not slot["required"])
        if not slot["required"]:
            properties[name]["default"] = slot["default"]
    description = next(each["description"] for each in service["intents"] if each["name"] == intent)
    parameters = {"type": "object", "properties": properties, "required": required}
    return {"name": intent, "description": description, "parameters": parameters}


@dataclass
class Request:
    half: int
    tool: dict
    messages: list
    accepted: dict
    proposed: dict


def bfcl_requests(folder: Path) -> list[Request]:
    requests = []
    for index, row in enumerate(read_lines(folder / "bfcl_live_simple_enum.jsonl")):
        (accepted,) = row["ground_truth"][0].values()
        requests.append(Request(index % 2, row["function"][0], row["question"][0], accepted, _first(accepted)))
    return requests


def _first(accepted: dict) -> dict:
    """Each argument lists its accepted values, and "" stands for leaving it out."""

    def unwrap(value):
        if isinstance(value, dict) and all(isinstance(each, list) for each in value.values()):
            return _first(value)
        return [unwrap(item) for item in value] if isinstance(value, list) else value

    return {name: unwrap(values[0]) for name, values in accepted.items() if values and values[0] != ""}


def corruptions(request: Request, rng: random.Random) -> dict[str, list[dict]]:
    """Return wrong calls: each scalar changed, each string's last word replaced, and each like pair swapped."""
    properties, proposed = request.tool["parameters"]["properties"], request.proposed
    wrong = {"scalar": [], "last word": [], "swap": []}
    for name, value in proposed.items():
        choices = [each for each in properties[name].get("enum", ()) if each not in request.accepted[name]]
        if isinstance(value, bool):
            changed = not value
        elif isinstance(value, str | int | float) and "enum" in properties[name]:
            changed = rng.choice(choices) if choices else value
        elif isinstance(value, int | float):
            changed = value + rng.choice([1, 2, 7])
        elif isinstance(value, str):
            changed = rng.choice(STRANGE_WORDS)
            if " " in value.strip():
                wrong["last word"].append(proposed | {name: f"{value.rsplit(maxsplit=1)[0]} {changed}"})
        else:
            continue
        if changed not in request.accepted[name]:
            wrong["scalar"].append(proposed | {name: changed})
    free = [
        name for name, value in proposed.items() if type(value) in (str, int, float) and "enum" not in properties[name]
    ]
    for one, other in combinations(free, 2):
        if properties[one]["type"] == properties[other]["type"] and proposed[one] != proposed[other]:
            wrong["swap"].append(proposed | {one: proposed[other], other: proposed[one]})
    return wrong
