from datetime import date, time, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from worthasking.language import Text, convert_unit, split_words
from worthasking.language.exceptions import find_bans

FRIDAY, MONDAY = date(2019, 3, 1), date(2019, 3, 4)


def test_words_are_folded_and_remember_their_place():
    text = Text("Don't send Café-7 to McDonald’s at 7pm, I'd use C++")
    assert " ".join(text.words) == "dont send cafe 7 to mcdonalds at 7 pm i'd use c++"
    assert text.quote(2, 4) == "Café-7"
    assert text.offsets(1, 2) == (6, 10)


@given(st.text())
def test_words_and_gaps_make_up_the_text(raw):
    text = Text(raw)
    assert [text.quote(index, index + 1) for index in range(len(text.words))] == text.typed
    assert "".join(gap + word for gap, word in zip(text.gaps, [*text.typed, ""], strict=True)) == raw


@given(st.lists(st.sampled_from("xyz"), max_size=12), st.lists(st.sampled_from("xyz"), min_size=1, max_size=3))
def test_find_agrees_with_a_plain_search(words, phrase):
    expected = [start for start in range(len(words)) if words[start : start + len(phrase)] == phrase]
    assert Text(" ".join(words)).find(split_words(" ".join(phrase))) == expected


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ("$1,200.50", [(1200.5, "usd")]),
        ("twenty-one euros", [(21, "eur")]),
        ("one hundred and five, two point five", [(105, ""), (2.5, "")]),
        ("a couple of days", [(2, "day")]),
        ("an hour and a half", [(1.5, "hour")]),
        ("twenty and five", [(20, ""), (5, "")]),
        ("half a dozen", [(6, "")]),
        ("-5 or 90-100", [(-5, ""), (90, ""), (100, "")]),
        ("2k, 15%, 3kg", [(2000, ""), (15, "percent"), (3, "kg")]),
        ("the 3rd floor", [(3, "ordinal")]),
        ("12345678901234567890123", [(12345678901234567890123, "")]),
        ("the blue one, A-10442, March 8, 7 pm", []),
    ],
)
def test_numbers(raw, expected):
    assert [(each.values[0], each.unit) for each in Text(raw, FRIDAY).numbers if not each.weak] == expected


@pytest.mark.parametrize(("raw", "is_a_part"), [("2 thirds of it", True), ("2 half pizzas", False)])
def test_a_number_with_an_unread_fraction_is_ambiguous(raw, is_a_part):
    assert Text(raw).numbers[0].ambiguous == is_a_part


def test_only_durations_convert():
    assert convert_unit(2, "hour", "minute") == 120
    assert convert_unit(2, "km", "minute") is None


@pytest.mark.parametrize(
    ("raw", "day_of_march"),
    [
        *(("today", 1), ("tomorrow", 2), ("the day after tomorrow", 3), ("this Sunday", 3), ("on the 3rd", 3)),
        *(("Monday next week", 4), ("in 3 days", 4), ("next Friday", 8), ("March 8th", 8), ("Friday the 8th", 8)),
        *(("a week from tomorrow", 9), ("11th of this month", 11), ("the twenty first of March", 21)),
        *(("2019-03-05", 5), ("25/03/2019", 25), ("3/25/19", 25), ("Mar. 5, 2019", 5)),
    ],
)
def test_dates(raw, day_of_march):
    (mention,) = Text(raw, FRIDAY).dates
    assert (mention.values[0], mention.ambiguous) == (date(2019, 3, day_of_march), False)


@pytest.mark.parametrize(
    ("raw", "readings"),
    [("01/02/2024", {date(2024, 1, 2), date(2024, 2, 1)}), ("next Friday", {date(2019, 3, 8), date(2019, 3, 15)})],
)
def test_an_ambiguous_date_carries_both_readings(raw, readings):
    (mention,) = Text(raw, MONDAY).dates
    assert mention.ambiguous
    assert set(mention.values) == readings


@pytest.mark.parametrize(
    "raw, start, end",
    [
        ("June 9th to July 2nd 2015", "2015-06-09", "2015-07-02"),
        ("June 9-12, 2015", "2015-06-09", "2015-06-12"),
        ("between 9 June and 2 July 2015", "2015-06-09", "2015-07-02"),
        ("December 28 through January 3, 2016", "2015-12-28", "2016-01-03"),
        ("June 9, 2012 to July 2, 2015", "2012-06-09", "2015-07-02"),
    ],
)
def test_a_year_at_the_end_of_a_range_dates_its_start_too(raw, start, end):
    assert [[str(day) for day in each.values] for each in Text(raw, date(2019, 3, 1)).dates] == [[start], [end]]


@pytest.mark.parametrize("raw", ["March 5-8", "March 5 to 8", "5-8 March", "from the 5th to the 8th of March"])
def test_the_ends_of_a_range_share_their_month(raw):
    assert [each.values[0] for each in Text(raw, FRIDAY).dates] == [date(2019, 3, 5), date(2019, 3, 8)]


@pytest.mark.parametrize(("raw", "day_of_march"), [("last Friday", 1), ("a week from now", 11)])
def test_dates_from_a_monday(raw, day_of_march):
    assert Text(raw, MONDAY).dates[0].values[0] == date(2019, 3, day_of_march)


def test_a_relative_date_has_no_value_without_today():
    assert [each.values for each in Text("tomorrow or 2024-05-06").dates] == [(), (date(2024, 5, 6),)]


@given(st.dates(date(1990, 1, 1), date(2100, 1, 1)), st.integers(1, 6))
def test_a_coming_day_is_read_back_however_it_is_written(today, days_ahead):
    day = today + timedelta(days_ahead)
    for raw in (f"{day:%A}", f"{day:%B} {day.day}", f"{day.day} {day:%b %Y}", f"in {days_ahead} days", str(day)):
        assert Text(raw, today).dates[0].values[0] == day


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ("half past 4 in the evening", [time(16, 30)]),
        ("quarter to 5", [time(4, 45), time(16, 45)]),
        ("quarter to 12 in the morning", [time(11, 45)]),
        ("ten past twelve at night", [time(0, 10)]),
        ("seven thirty p.m.", [time(19, 30)]),
        ("morning 10:30", [time(10, 30)]),
        ("5 o'clock in the afternoon", [time(17)]),
        ("from 3 to 4pm", [time(15), time(16)]),
        ("11-1 pm", [time(11), time(13)]),
        ("3:30-4 pm", [time(15, 30), time(16)]),
        ("noon", [time(12)]),
        ("07:30", [time(7, 30)]),
        ("at 7", [time(7), time(19)]),
        ("for 1 night, 25:00", []),
    ],
)
def test_times(raw, expected):
    assert [value for each in Text(raw).times for value in each.values] == expected


@given(st.integers(0, 23), st.integers(0, 59))
def test_a_time_is_read_back_from_either_clock(hour, minute):
    for raw in (f"{hour:02}:{minute:02}", f"{hour % 12 or 12}:{minute:02}{'pm' if hour > 11 else 'am'}"):
        assert Text(raw).times[0].values[0] == time(hour, minute)


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ("anything but a voucher", "a voucher"),
        ("cash instead of credit", "credit"),
        ("not red, green or blue", "red green or blue"),
        ("not red, blue", "red"),
        ("Tuesday won't work", "tuesday work"),
        ("I can't find order 12", ""),
        ("no I want blue", ""),
        ("nothing but blue", ""),
        ("I leave out on Friday", ""),
    ],
)
def test_negation(raw, expected):
    text = Text(raw)
    assert " ".join(word for word, negated in zip(text.words, text.negated, strict=True) if negated) == expected


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ("Do not delete or move it", ["delete", "move it"]),
        ("don't ever delete or rename the logs", ["delete or rename the logs", "rename the logs"]),
    ],
)
def test_a_ban_on_two_acts_rules_out_both(raw, expected):
    text = Text(raw)
    assert [text.quote(*span) for span in find_bans(text)] == expected


@given(st.text("apmvhx .,'1é", max_size=12))
def test_the_short_way_of_split_words_agrees_with_a_text(raw):
    assert list(split_words(raw)) == Text(raw).words
