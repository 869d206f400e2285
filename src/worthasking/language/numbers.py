"""Find numbers, in digits or words, with their units."""

import re
from decimal import Decimal

from text_to_num import alpha2digit

from worthasking.language.lexicon import word_set
from worthasking.language.words import UNSPACED, Quantity, Words, fold

Number = Quantity[int | float]

_MAX_DIGITS = 40
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_SCALES |= {"k": 10**3, "grand": 10**3, "bn": 10**9, "lakh": 10**5, "crore": 10**7}
_UNSPACED_SCALES = {
    fold(sign): size
    for signs, size in (("十십", 10), ("百백", 100), ("千천", 1_000), ("万萬만", 10**4), ("亿億억", 10**8))
    for sign in signs
}
_HAN_DIGITS = {sign: index for index, sign in enumerate("零一二三四五六七八九")} | {"两": 2, "兩": 2}
_KOREAN_DIGITS = {fold(sign): index for index, sign in enumerate("일이삼사오육칠팔구", 1)}
_KOREAN_COUNTS = {fold(sign): index for index, sign in enumerate("한두세네", 1)}
_KOREAN_UNITS = {*map(fold, "원명개장시잔분번박권대병")}
UNDER_TWENTY = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen""".split()  # noqa: SIM905
TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_SPELLED = word_set(
    """hundred thousand million billion first second third fourth fifth sixth seventh eighth ninth tenth eleventh
    twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth thirtieth"""
).union(UNDER_TWENTY, TENS)
_NAMED: dict[str, int | float] = {"couple": 2, "pair": 2, "dozen": 12, "once": 1, "twice": 2, "single": 1, "half": 0.5}
_FRACTIONS = {"half": 0.5, "quarter": 0.25, "quarters": 0.25}
_STARTERS = _SPELLED | _NAMED.keys() | {"a", "an", "quarter"}
_STARTERS |= _HAN_DIGITS.keys() | _KOREAN_DIGITS.keys() | _KOREAN_COUNTS.keys() | _UNSPACED_SCALES.keys()
_POINTS_AT_A_THING = word_set(
    "the that this which any either another other each every no some cheap cheaper cheapest good new last next same"
)
_UNIT_OF = {
    spelling: spellings.split()[0]
    for spellings in (
        *("second seconds sec secs s", "minute minutes min mins", "hour hours hr hrs h", "day days", "night nights"),
        *("week weeks", "month months", "year years yr yrs", "millisecond milliseconds ms", "percent"),
        *("usd dollar dollars buck bucks", "eur euro euros", "gbp quid", "jpy yen", "inr rupee rupees"),
        *("km kilometer kilometers kilometre kilometres", "m meter meters metre metres", "cm", "mm", "mile miles mi"),
        *("ft foot feet", "inch inches", "kg kilo kilos kilogram kilograms", "g gram grams", "lb lbs", "oz"),
        *("mg milligram milligrams", "mcg microgram micrograms ug", "cents cent", "gallon gallons"),
        *("pound pounds", "l liter liters litre litres", "ml", "kb", "mb", "gb", "tb", "degree degrees"),
    )
    for spelling in spellings.split()
}
_CURRENCY_OF = {"$": "usd", "€": "eur", "£": "gbp", "¥": "jpy", "₹": "inr"}
CURRENCIES = frozenset(_CURRENCY_OF.values())
_MEASURES: tuple[dict[str, float], ...] = (
    {"millisecond": 1, "second": 1_000, "minute": 60_000, "hour": 3_600_000, "day": 86_400_000, "week": 604_800_000},
    {"night": 1, "day": 1, "week": 7},
    {"month": 1, "year": 12},
    {"mcg": 1, "mg": 10**3, "g": 10**6, "kg": 10**9, "oz": 28_349_523.125, "lb": 453_592_370, "pound": 453_592_370},
    {"mm": 1, "cm": 10, "m": 10**3, "km": 10**6, "inch": 25.4, "ft": 304.8, "mile": 1_609_344},
    {"kb": 1, "mb": 2**10, "gb": 2**20, "tb": 2**30},
    {"ml": 1, "l": 10**3, "gallon": 3_785.411784},
)
_ORDINAL = re.compile(r"([0-9]{1,9})(?:st|nd|rd|th)")
_IN_DIGITS = re.compile(r"([0-9]+(?:\.[0-9]+)?)(st|nd|rd|th)?")
_PLAIN = re.compile(r"[0-9]*\.?[0-9]+|[0-9]{1,3}(?:,[0-9]{3})+(?:\.[0-9]+)?")
_GROUP = re.compile(r"[0-9]{3}(?:\.[0-9]{1,2})?")
_GROUP_SPACES = (" ", "\xa0", "\u202f")
_AFTER_A_SUM = word_set("dollars euros pounds rupees usd eur gbp")
_DECIMAL_COMMA = re.compile(r"[0-9]+(?:,[0-9]+)?|[1-9][0-9]{0,2}(?:\.[0-9]{3})+(?:,[0-9]+)?")
_DECIMAL_POINT_SCRIPT = re.compile(rf"[{UNSPACED}\u0590-\u05ff\u0900-\u0dff]")
_PARTS = word_set("half third thirds quarter quarters fourths fifths tenths mil hundreds thousands millions")
_SMALL_FRACTION = re.compile(r"[1-7]/[2348]")
_MINUS = re.compile(r"[\s(\[=:,](?:[-−][$€£]?|[$€£][-−])$")


def convert_unit(amount: float, unit: str, to_unit: str) -> float | None:
    """Return `amount` of `unit` in `to_unit`, or `None` unless both measure the same thing."""
    return next((amount * each[unit] / each[to_unit] for each in _MEASURES if unit in each and to_unit in each), None)


def unit_named(word: str) -> str:
    """Return the unit that `word` spells ("mins" gives "minute"), or ""."""
    return _UNIT_OF.get(word, "")


def find_numbers(text: Words) -> list[Number]:
    found: list[Number] = []
    has_decimal_point = text.is_english or bool(_DECIMAL_POINT_SCRIPT.search(text.raw))
    for index, word in enumerate(text.words):
        if not (word in _STARTERS or word[:1].isdigit() or word[:1] == ".") or (found and index < found[-1].stop):
            continue
        if number := _number_at(text, index, has_decimal_point):
            number = _with_unit(text, _scaled(text, _grouped(text, number)))
            if _is_a_part(text, number):
                number = number._replace(ambiguous=True)
            if found and (total := _summed(text, found[-1], number)):
                found[-1] = total
            else:
                found.append(number)
    return found


def _number_at(text: Words, index: int, has_decimal_point: bool) -> Number | None:
    word, following = text.words[index], text.joined(index + 1)
    if fraction := _fraction(text, index):
        return fraction
    if word in ("a", "an"):
        is_one = following and following not in _NAMED and following not in _SCALES and following not in _SPELLED
        weak = following not in _UNIT_OF or following == "second"
        return Quantity(index, index + 1, (1,), weak=weak) if is_one and text.is_english else None
    if word in _NAMED:
        stop = index + 1 + (following == "of" and text.joined(index + 2) in _UNIT_OF)
        return Quantity(index, stop, (_NAMED[word],), weak=word in ("once", "twice", "single", "half"))
    if word in _SPELLED:
        return _spelled(text, index)
    if word in _KOREAN_COUNTS:
        stands_alone = text.gaps[index + 1] == " " and _KOREAN_COUNTS[word] < 4  # 네 alone is "yes"
        is_a_count = (stands_alone or following in _KOREAN_UNITS) and (index == 0 or text.gaps[index])
        return Quantity(index, index + 1, (_KOREAN_COUNTS[word],)) if is_a_count else None
    if not word.isascii() or following in _UNSPACED_SCALES:
        return _unspaced(text, index)
    is_in_a_code = text.gaps[index] == "-" and text.at(index - 1).isalpha() and text.at(index - 1).isascii()  # "A-12"
    return None if is_in_a_code or len(word) > _MAX_DIGITS else _digits(text, index, has_decimal_point)


def _fraction(text: Words, first: int) -> Number | None:
    """Read the start of "half a million", "a quarter of an hour" and "three quarters of a mile"."""
    count = {"a": 1, "one": 1, "three": 3}.get(text.words[first], 0)
    index = first + bool(count)
    if text.at(index) not in _FRACTIONS:
        return None
    stop = index + 1 + (text.joined(index + 1) == "of")
    stop += text.joined(stop) in ("a", "an")
    if text.joined(stop) not in _SCALES and text.joined(stop) not in _UNIT_OF:
        return None
    return Quantity(first, stop, ((count or 1) * _FRACTIONS[text.words[index]],))


def _digits(text: Words, index: int, has_decimal_point: bool) -> Number | None:
    word = text.words[index]
    if ordinal := _ORDINAL.fullmatch(word):
        return Quantity(index, index + 1, (int(ordinal[1]),), unit="ordinal")
    by_point = [Decimal(word.replace(",", ""))] if _PLAIN.fullmatch(word) else []
    by_comma = [Decimal(word.replace(".", "").replace(",", "."))] if _DECIMAL_COMMA.fullmatch(word) else []
    # Where the comma may be the decimal mark, "1.250" may be 1.25. Nobody writes "1.200" for 1.2.
    either = sorted({*by_point, *by_comma}, reverse=True)[: 1 if word.endswith("00") else 2]
    amounts = (by_point or by_comma) if has_decimal_point else either
    if has_decimal_point and by_point and by_comma and word[-4:-3] == "." and word.endswith("00"):
        amounts = by_point + by_comma
    is_negative = _MINUS.search(" " * (index == 0) + text.gaps[index][-3:])
    sign = -1 if is_negative or text.before(index) in ("minus", "negative") else 1
    values = tuple(sign * (int(each) if each == each.to_integral_value() else float(each)) for each in amounts)
    ambiguous = len(values) > 1 or (has_decimal_point and not by_point)
    return Quantity(index, index + 1, values, ambiguous) if values else None


def _unspaced(text: Words, first: int) -> Number | None:
    """Read "3万5千", "两百五十" and "5만"."""
    digits = _HAN_DIGITS | _KOREAN_DIGITS
    total, group, digit, scale, stop = 0.0, 0.0, 0.0, 10, first
    while (word := text.at(stop)) and stop < first + 24 and (stop == first or not text.gaps[stop]):
        if word in _UNSPACED_SCALES:
            scale = _UNSPACED_SCALES[word]
            if scale < 10**4:
                group += (digit or 1) * scale
            else:
                total, group = total + (group + digit or 1) * scale, 0
            digit = 0
        elif not digit and (word in digits or (len(word) < 16 and _PLAIN.fullmatch(word))):
            digit = digits[word] if word in digits else float(word.replace(",", ""))
            scale = scale if digit else 10
        else:
            break
        stop += 1
    if text.at(stop - 1) in _HAN_DIGITS and stop > first + 1:  # "两万五" is 25,000
        digit *= scale // 10
    # The Korean digits and scales are also everyday syllables, and 一 is as often "a".
    word = text.words[first]
    is_a_number = word.isascii() or word in _HAN_DIGITS or word == "十" or text.joined(stop) == fold("원")
    weak = text.words[first:stop] == ["一"]
    size = simplest(total + group + digit)
    return Quantity(first, stop, (size,), weak=weak) if is_a_number and stop > first else None


def _spelled(text: Words, first: int) -> Number | None:
    """Return the longest number that the words from `first` on spell."""
    end, digits = first, None
    for stop in range(first + 1, first + _MAX_DIGITS):
        if match := _IN_DIGITS.fullmatch(alpha2digit(" ".join(text.words[first:stop]), "en", 0)):
            end, digits = stop, match
        links = ("point", "and") if text.words[stop - 1] in _SCALES else ("point",)  # "twenty and five" is two
        if stop > end + 1 or not (text.joined(stop) in _SPELLED or text.joined(stop) in links):
            break
    if digits is None:
        return None
    value = simplest(float(digits[1]))
    before, after = text.before(first), text.joined(end)
    is_pronoun = after not in _UNIT_OF and (
        before in _POINTS_AT_A_THING
        or (before and text.before(first - 1) in ("the", "a", "that", "this") and before != "for")
        or after in ("that", "which", "with", "where")
    )
    weak = text.words[first:end] == ["one"] and bool(is_pronoun or after in ("way", "moment", "sec", "second"))
    value = -value if before in ("minus", "negative") else value
    return Quantity(first, end, (value,), weak=weak, unit="ordinal" if digits[2] else "")


def _grouped(text: Words, number: Number) -> Number:
    """Read on through the spaces of "12 000" and "1 500 euros", but not those of "2 100 W bulbs" or a phone number."""
    first, stop = number.first, number.stop
    if not (text.words[first].isascii() and text.words[first].isdigit() and len(text.words[first]) <= 3):
        return number
    while stop < first + 5 and text.gaps[stop] in _GROUP_SPACES and _GROUP.fullmatch(text.at(stop)):
        stop += 1
    beside = {text.gaps[first].rstrip(" ")[-1:], text.gaps[stop].lstrip()[:1]}
    is_money = not beside.isdisjoint(_CURRENCY_OF) or text.joined(stop) in _AFTER_A_SUM
    if stop == number.stop or not (is_money or text.words[stop - 1] == "000"):
        return number
    size = simplest(float("".join(text.words[first:stop])))
    return number._replace(stop=stop, values=(-size if number.values[0] < 0 else size,))


def _and_a_half(text: Words, index: int) -> bool:
    return text.words[index : index + 3] == ["and", "a", "half"]


def _scaled(text: Words, number: Number) -> Number:
    """Read on through "and a half thousand", "million and a half" and the "m" of "$2m" or "1.5M"."""
    stop, extra, scale = number.stop, 0.0, 1
    if _and_a_half(text, stop):
        stop, extra = stop + 3, 0.5 * _SCALES.get(text.words[stop - 1], 1)
    is_millions = text.gaps[number.first][-1:] in _CURRENCY_OF
    is_millions |= text.typed[stop : stop + 1] == ["M"] and not text.gaps[stop]
    while scale < 10**12 and (size := _SCALES.get(word := text.joined(stop), 10**6 * (is_millions and word == "m"))):
        stop, scale = stop + 1, scale * size
    if number.unit or stop == number.stop:
        return number
    if scale > 1 and _and_a_half(text, stop):
        stop, extra = stop + 3, extra + 0.5
    return number._replace(stop=stop, values=tuple(simplest((each + extra) * scale) for each in number.values))


def _with_unit(text: Words, number: Number) -> Number:
    stop, values = number.stop, number.values
    after = text.gaps[stop].lstrip(" ")[:1]
    unit = _CURRENCY_OF.get(text.gaps[number.first].rstrip(" ")[-1:]) or _CURRENCY_OF.get(after, "")
    if after in ("%", "％"):
        unit = "percent"
    elif text.joined(stop) in _UNIT_OF:
        unit, stop = _UNIT_OF[text.words[stop]], stop + 1
        if _and_a_half(text, stop):
            stop, values = stop + 3, tuple(each + 0.5 for each in values)
    return number._replace(stop=stop, values=values, unit=unit) if unit and not number.unit else number


def _is_a_part(text: Words, number: Number) -> bool:
    """Whether the rest of a number went unread: "two thirds", "1 1/2", "2 and a quarter", "point five"."""
    stop = number.stop + 2 * (text.words[number.stop : number.stop + 2] == ["and", "a"])
    is_a_part = text.joined(stop) in _PARTS and text.joined(stop + 1) in ("", "of", "please", *_AFTER_A_SUM)
    has_a_rest = number.unit != "ordinal" and bool(is_a_part or _SMALL_FRACTION.fullmatch(text.joined(stop)))
    return has_a_rest or (text.before(number.first) == "point" and text.words[number.first] in UNDER_TWENTY)


def _summed(text: Words, large: Number, small: Number) -> Number | None:
    """Make one number of "1 hour 30 minutes", "1h30", "5 feet 10 inches" or "3 dollars and 50 cents"."""
    if small.first != large.stop + (text.at(large.stop) == "and") or text.gaps[small.first].strip(" ,"):
        return None
    if small.unit == "cents" and large.unit in CURRENCIES:
        return large._replace(stop=small.stop, values=(simplest(large.values[0] + small.values[0] / 100),))
    is_minutes = large.unit == "hour" and (small.unit == "m" or not (small.unit or text.gaps[small.first]))
    unit = "minute" if is_minutes else small.unit
    ratio = convert_unit(1, large.unit, unit) or 0
    if not small.values[0] < ratio > 1:
        return None
    return Quantity(large.first, small.stop, (simplest(large.values[0] * ratio + small.values[0]),), unit=unit)


def simplest(value: float) -> int | float:
    """Return a number without the noise of floating point, and as an integer if it is one."""
    if isinstance(value, float):
        value = float(f"{value:.15g}")
    return int(value) if value == int(value) else value
