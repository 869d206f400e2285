"""A look-up that reads a folder of documents, so that the user is not asked for what is written down.

Run it: `python examples/document_retriever.py`.
"""

import re
from collections.abc import Callable
from pathlib import Path

import worthasking as wa


def folder_retriever(folder: Path, label: str, pattern: str) -> Callable[[str], str | None]:
    """Return a function that finds the text matching `pattern` on the lines that mention `label`.

    It searches only the documents that mention its argument, and finds nothing if they disagree.
    """

    def retrieve(subject: str) -> str | None:
        mentions = re.compile(rf"(?<!\w){re.escape(subject)}(?!\w)", re.IGNORECASE)
        paths = (path for path in folder.rglob("*") if path.suffix in (".md", ".txt"))
        documents = (text for path in paths if mentions.search(text := path.read_text(encoding="utf-8")))
        lines = (line for text in documents for line in text.splitlines() if label in line.lower())
        found = {match for line in lines for match in re.findall(pattern, line)}
        return found.pop() if len(found) == 1 else None

    return retrieve


def send_invoice(company: str, email: str, amount: float) -> str:
    """Send an invoice to a company's billing address."""
    return f"Sent {company} an invoice for {amount:g} at {email}."


def ask(step: wa.Ask) -> str:
    print(f"  asked: {step.text.strip()}")
    return "It's pay@globex.example"


if __name__ == "__main__":
    billing_email = folder_retriever(Path(__file__).parent / "notes", "billing", r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
    # The parameter is named `company`, so the look-up waits for that argument and is then given it.
    lookup = wa.Lookup(lambda company: billing_email(company), cost=3, reliability=0.98)
    gate = wa.Gate(send_invoice, lookups={"email": lookup})
    for name in ("Initech", "Globex"):  # the notes give two billing addresses for Globex
        print(f"Invoice {name} for $400.")
        guess = {"company": name, "email": f"billing@{name.lower()}.com", "amount": 400}
        print(" ", gate.call(guess, [{"role": "user", "content": f"Invoice {name} for $400."}], ask).result)
