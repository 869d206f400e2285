"""Which end of a journey or period a name stands for, and the words that lead up to its value."""

from collections.abc import Set

from worthasking.language import word_set

_ORIGINS = word_set(
    "from origin originates source src start starting begin departure depart departing leaving pickup outbound sender"
)
_DESTINATIONS = word_set("to destination dest dst target arrival dropoff recipient receiver payee")
_ENDS = word_set("end ends return checkout inbound until")

NAMES_A_START = _ORIGINS | word_set("checkin since after old min minimum")
NAMES_AN_END = _DESTINATIONS | _ENDS | word_set("before max maximum")
NAMES_A_PLACE = word_set("city location area town region country state county district province")

LEADS_TO_A_START = word_set("from since between leave leaving depart departing")
LEADS_TO_AN_END = word_set("to into until till through thru towards reach reaching visit visiting")
LEADS_TO_A_PLACE = word_set("in near around")

_LEADS = (
    (_ORIGINS, LEADS_TO_A_START | {"starting"}),
    (_DESTINATIONS, LEADS_TO_AN_END | {"arriving", "in"}),
    (_ENDS, word_set("to until till return returning back")),
    (word_set("checkin"), word_set("from arriving")),
    (NAMES_A_PLACE | {"where", "place"}, LEADS_TO_A_PLACE),
)


def leads_to(name_words: Set[str]) -> frozenset[str]:
    """Return the words that come before the value of a variable with this name, such as "from" for an origin."""
    return next((leads for names, leads in _LEADS if not names.isdisjoint(name_words)), frozenset())
