"""The paper's check of a description. It has no rule about tone."""

import re

from worthasking.studies.style.tasks import Product, Style

CHECKS = ("features", "length", "format")
WORDS_OF_LENGTH = {"short": (0, 70), "medium": (70, 160)}

# The space keeps "**A title**" and "-5 degrees" from passing as bullets.
_BULLET = re.compile(r"\s*(•|[-*]\s)")


def faults(text: str, product: Product, wanted: Style) -> list[str]:
    """Return which of `CHECKS` a description fails. It is compliant when it fails none."""
    bullet_lines = sum(bool(_BULLET.match(line)) for line in text.splitlines())
    fewest_words, most_words = WORDS_OF_LENGTH[wanted.length]
    passed = {
        "features": all(feature.casefold() in text.casefold() for feature in product.features),
        "length": fewest_words <= len(text.split()) <= most_words,
        "format": bullet_lines >= 2 if wanted.format == "bullets" else bullet_lines == 0,
    }
    return [check for check in CHECKS if not passed[check]]
