"""The page for an audit. It is the one page with a script, which filters the findings and saves a reader's marks."""

import base64
import hashlib
import json
from importlib.resources import files
from typing import Any

from worthasking.printable import printable, short_label
from worthasking.reports.pages import render_page

MAX_FINDINGS_SHOWN = 1_000

_REMEDIES = {"run": "would run", "return": "would go back to the model", "ask": "would reach a person"}

_LINES_PRINTED = 5
_MARK_FIELDS = ("conversation", "call_id", "tool", "argument", "features", "stake")


def page(document: dict[str, Any]) -> str:
    script = files(__package__).joinpath("templates/audit.js").read_text("utf-8")
    told = [each for each in document["findings"] if each.get("excerpt")] or document["findings"]
    shown = [each | {"mark": {key: each[key] for key in _MARK_FIELDS}} for each in told[:MAX_FINDINGS_SHOWN]]
    html = render_page(
        "audit.html",
        audit=document,
        heading=_heading(document),
        findings=shown,
        remedies=_remedy_rows(document),
        value_text=_value_text,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return printable(html.replace("\r\n", "\n"))


def text(document: dict[str, Any]) -> str:
    """Return the summary for a terminal."""
    lines = [_heading(document)]
    lines += [
        f"{count:>8,} {share:>6}  {meaning}" for _, count, share, meaning in _remedy_rows(document) if document["calls"]
    ]
    if document["findings"]:
        lines += ["", "The arguments behind most of it:"]
        for each in document["arguments"][:_LINES_PRINTED]:
            name = short_label(f"{each['tool']}.{each['argument']}", 70)
            lines.append(f"{each['findings']:>8,} of {each['calls']:<6,} {name}")
        lines += ["", "The worst findings:"]
        worst: dict[tuple[str, str], Any] = {}
        for each in document["findings"]:
            worst.setdefault((each["tool"], each["argument"]), each)
        for each in list(worst.values())[:_LINES_PRINTED]:
            value = "" if each["value"] is None else f"={short_label(_value_text(each['value']), 50)}"
            where = f"conversation {each['conversation']}" if each["conversation"] else each["place"]
            chance = "" if each["chance"] is None else f", {each['chance']:.0%} likely wrong"
            call = short_label(f"{each['tool']}({each['argument']}{value})", 140)
            lines += [f"  {call} in {where}{chance}", f"    {short_label(each['why'], 240)}"]
    return printable("\n".join([*lines, *[""] * bool(document["notes"]), *document["notes"]]))


def _heading(document: dict[str, Any]) -> str:
    counts = [f"{document[key]:,} {key[:-1]}{'s' * (document[key] != 1)}" for key in ("calls", "conversations")]
    return f"{' in '.join(counts if document['conversations'] else counts[:1])}. No tool was run."


def rows(document: dict[str, Any]) -> list[dict[str, Any]]:
    """Return a row for each finding."""
    return [
        {key: value for key, value in each.items() if key not in ("excerpt", "features")}
        | {"value": _value_text(each["value"])}
        for each in document["findings"]
    ]


def _remedy_rows(document: dict[str, Any]) -> list[tuple[str, int, str, str]]:
    """Return each remedy with its count, its share of the calls, and its meaning."""
    return [
        (name, count, f"{count / max(document['calls'], 1):.1%}", _REMEDIES.get(name, f"would wait for a {name}"))
        for name, count in document["remedies"].items()
    ]


def _value_text(value: Any) -> str:
    return "" if value is None else json.dumps(value, ensure_ascii=False)
