from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from worthasking import InputError, Reading, Variable
from worthasking.language import Field, Text, extend_vocabulary, find_mentions, read_agreement, stem
from worthasking.language.words import vocabulary
from worthasking.replies import read_answers

NOW = datetime(2030, 3, 1, 10, 0)  # a Friday
NUMBER, STRING, BOOLEAN = ({"type": name} for name in ("number", "string", "boolean"))
INSTANT, DAY = ({"type": "string", "format": name} for name in ("date-time", "date"))
CABINS = {"enum": ["economy", "business"]}


def mentions(text, name, schema, known=(), tool="", today=NOW):
    """The mentions that are more than a stray word."""
    found = find_mentions(Text(text, today), Field(name, schema, known, tool))
    return [each for each in found if not (each.is_guess and each.is_ambiguous)]


@pytest.mark.parametrize(
    ("name", "schema", "text", "expected"),
    [
        ("duration_minutes", NUMBER, "block 1 hour 30 minutes", 90),
        ("duration_minutes", NUMBER, "block 1h30m", 90),
        ("duration_minutes", NUMBER, "wait a quarter of an hour", 15),
        ("duration_hours", NUMBER, "block 1 hour and 30 minutes", 1.5),
        ("height_inches", NUMBER, "I am 5 feet 10 inches", 70),
        ("weight", {**NUMBER, "description": "In grams."}, "add 1.5 kg", 1500),
        ("amount", NUMBER, "send half a million", 500_000),
        ("amount", NUMBER, "send two and a half thousand", 2_500),
        ("amount", NUMBER, "send a million and a half", 1_500_000),
        ("amount", NUMBER, "send a quarter of a million", 250_000),
        ("amount", NUMBER, "send $2.5m", 2_500_000),
        ("amount", NUMBER, "send 3 dollars and 50 cents", 3.5),
        ("amount_cents", NUMBER, "send $19.99", 1999),
        ("amount", NUMBER, "Überweise 1.200,50 an Maria", 1200.5),
        ("amount", NUMBER, "Überweise 12,50 an Maria", 12.5),
        ("amount", NUMBER, "给他转３万5千元", 35_000),
        ("amount", NUMBER, "给他转两百五十元", 250),
        ("amount", NUMBER, "转1,200元", 1200),
        ("amount", NUMBER, "Überweise 1.200 an Maria", 1200),
        ("amount", NUMBER, "여기로 만오천원 이체해줘요", 15_000),
        ("count", NUMBER, "이 영화 세 장 예매해줘", 3),
        ("amount", NUMBER, "5만원 보내줘", 50_000),
        ("amount", NUMBER, "โอน500บาท", 500),
        ("amount", {**NUMBER, "description": "The sum in dollars and cents."}, "send $42", 42),
        ("quantity", NUMBER, "Order 350.", 350),
        ("year", {"enum": ["2021", "2028"]}, "a song from two years ago", "2028"),
        ("year", {"enum": ["2021", "2028"]}, "a song from nine years back", "2021"),
        ("start", INSTANT, "block an hour and a half tomorrow from 2pm", "2030-03-02T14:00:00"),
        ("guests", NUMBER, "a table for me and my wife", 2),
        ("year", NUMBER, "films from last year", 2029),
        ("day", DAY, "2023年4月5日の予定", "2023-04-05"),
        ("day", DAY, "4월 5일에 예약", "2030-04-05"),
        ("start", INSTANT, "2023年4月5日下午3点半", "2023-04-05T15:30:00"),
        ("start", INSTANT, "tomorrow at 3pm Pacific", "2030-03-02T15:00:00-08:00"),
        ("start", INSTANT, "July 4 at 3pm Pacific time", "2030-07-04T15:00:00-07:00"),
        ("start", INSTANT, "tomorrow at 3pm (CET)", "2030-03-02T15:00:00+01:00"),
        ("start", INSTANT, "at 9am Tokyo time on Monday", "2030-03-04T09:00:00+09:00"),
        ("start", INSTANT, "tomorrow 15:00 UTC+5:30", "2030-03-02T15:00:00+05:30"),
        ("start", INSTANT, "2024-01-02T10:00:00-05:00", "2024-01-02T10:00:00-05:00"),
        ("start", INSTANT, "2024-01-02T10:00:00Z", "2024-01-02T10:00:00+00:00"),
        ("start", INSTANT, "tomorrow at 3pm Central Park", "2030-03-02T15:00:00"),
        ("start", INSTANT, "remind me in 20 minutes", "2030-03-01T10:20:00"),
        ("cabin", CABINS, "a seat in coach", "economy"),
        ("kind", {"enum": ["city", "country"]}, "list the cities", "city"),
        ("province_id", {"enum": [1, 2], "description": "1 for Bangkok, 2 for Chiang Mai"}, "in Chiang Mai", 2),
        ("size", {"oneOf": [{"const": "s1", "title": "Tiny"}, {"const": "s2", "title": "Huge"}]}, "a huge one", "s2"),
        ("pets_allowed", BOOLEAN, "a flat, no pets", False),
        ("skip_tests", BOOLEAN, "deploy without tests", True),
        ("enabled", BOOLEAN, "turn the alarm off", False),
        ("duration_minutes", NUMBER, "block from 3 to 4pm", 60),
        ("is_public", BOOLEAN, "make a private repo", False),
        ("order_id", STRING, "查一下订单A-1001的状态", "A-1001"),
        ("reservation_id", STRING, "The reservation ID is KQZTLM. I don't remember my user ID, sorry!", "KQZTLM"),
        ("order_id", STRING, "I can't open order A-12", "A-12"),
    ],
)
def test_a_text_gives_one_sure_value(name, schema, text, expected):
    (mention,) = mentions(text, name, schema)
    assert (mention.values[0], mention.stance, mention.is_ambiguous) == (expected, "wanted", False)


@pytest.mark.parametrize(
    ("name", "value", "text", "match"),
    [
        ("city", "北京", "查一下北京的天气", "exact"),
        ("city", "서울", "서울의 날씨", "exact"),
        ("city", "New York", "the weather in NYC", "synonym"),
        ("state", "CA", "somewhere in California", "synonym"),
        ("currency", "EUR", "send 5 euros", "synonym"),
        ("language", "fr", "put it into French", "synonym"),
        ("city", "Philadelphia", "go to Philadelpia", "near"),
        ("city", "York", "go to New York", "near"),
    ],
)
def test_a_known_value_is_found_under_its_other_names(name, value, text, match):
    assert [each.match for each in mentions(text, name, STRING, [value]) if not each.is_guess] == [match]


@pytest.mark.parametrize(("value", "text"), [("12", "cancel A-12"), ("/tmp", "clear /tmp/cache"), ("A-1", "see A-12")])
def test_a_part_of_an_id_or_path_is_not_the_value(value, text):
    assert all(each.is_guess for each in mentions(text, "path", STRING, [value]))


@pytest.mark.parametrize(
    ("name", "schema", "text", "readings"),
    [
        ("amount", NUMBER, "Überweise 1.250 an Maria", (1250, 1.25)),
        ("amount", NUMBER, "send 1.200", (1.2, 1200)),
        ("amount", NUMBER, "Envía 1,250 a María", (1250, 1.25)),
        ("start", INSTANT, "4 July 2030, 3pm EST", ("2030-07-04T15:00:00-04:00", "2030-07-04T15:00:00-05:00")),
        ("start", INSTANT, "tomorrow", ("2030-03-02",)),
        ("start_date", DAY, "sales last month", ("2030-02-01",)),
        ("end_date", DAY, "sales last month", ("2030-02-28",)),
        ("day", DAY, "in July 2022", ("2022-07-01", "2022-07-31")),
    ],
)
def test_what_could_mean_two_things_is_ambiguous(name, schema, text, readings):
    (mention,) = mentions(text, name, schema)
    assert (mention.values, mention.is_ambiguous) == (readings, True)


def test_a_length_gives_the_end():
    assert mentions("3 nights from March 8", "check_out_date", DAY)[0].values == ("2030-03-11",)
    assert mentions("tomorrow at 3pm for 2 hours", "end", INSTANT)[-1].values == ("2030-03-02T17:00:00",)


def test_minutes_ahead_need_the_present_moment_and_cross_a_change_of_clocks():
    assert mentions("in 20 minutes", "start", INSTANT, today=NOW.date())[0].values == ()
    now = datetime(2030, 3, 10, 1, 50, tzinfo=ZoneInfo("America/New_York"))
    (value,) = mentions("in 20 minutes", "start", INSTANT, today=now)[0].values
    assert datetime.fromisoformat(value) - now.astimezone(UTC) == timedelta(minutes=20)


@pytest.mark.parametrize(
    ("name", "schema", "tool", "text", "stances"),
    [
        ("cabin", CABINS, "", "economy, not business", "wanted rejected"),
        ("cabin", CABINS, "", "economy, no wait, business", "replaced wanted"),
        ("cabin", CABINS, "", "upgrade me from economy to business", "replaced wanted"),
        ("cabin", CABINS, "", "economy or business", "alternative alternative"),
        ("cabin", CABINS, "", "what does business cost?", "asked"),
        ("level", NUMBER, "", "keep it under 5", "limit"),
        ("level", NUMBER, "", "turn it up by 5", "change"),
        ("level", NUMBER, "", "turn it up to 5", "wanted"),
        ("replicas", NUMBER, "scale", "go from 3 to 5 replicas", "replaced wanted"),
        ("cabin", CABINS, "", "I usually fly business but this time economy", "replaced wanted"),
        ("order_id", STRING, "refund", "I'm not happy with order A-1", "wanted"),
        ("toppings", {"type": "array", "items": {"enum": ["olives"]}}, "order", "Remove the olives", "rejected"),
        ("allergies", {"type": "array", "items": {"enum": ["nuts"]}}, "order", "no nuts", "wanted"),
        ("order_id", STRING, "cancel_order", "keep A-1 and cancel A-2", "rejected wanted"),
    ],
)
def test_stance(name, schema, tool, text, stances):
    assert [each.stance for each in mentions(text, name, schema, tool=tool)] == stances.split()


@pytest.mark.parametrize(
    ("name", "schema", "text", "cues"),
    [
        ("adults", NUMBER, "2 adults and 3 dogs", [2, -1]),
        ("destination", STRING, "fly from Boston to Denver", [-1, 1]),
        ("user_id", STRING, "the reservation ID is KQZTLM", [-1]),
        ("cabin", CABINS, "it is a business trip", [-1]),
        ("guests", NUMBER, "a table at 7", [-1]),
        ("amount", NUMBER, "pay the card ending in 4421", [-1]),
        ("new_size", NUMBER, "change it from 3 to 5", [-1, 1]),
    ],
)
def test_cue(name, schema, text, cues):
    assert [each.cue for each in mentions(text, name, schema)] == cues


def test_each_value_goes_to_the_variable_that_its_words_point_to():
    asked = [Variable(name, ["Boston", "Denver"], open_bits=8) for name in ("origin", "destination")]
    asked += [Variable(name, [], open_bits=8, schema=NUMBER) for name in ("adults", "children")]
    asked += [Variable("unit", ["celsius", "fahrenheit"])]
    readings = read_answers("Fly 2 adults and 1 child from Boston to Denver in Fahrenheit", asked)
    assert [readings[each.name].value for each in asked] == ["Boston", "Denver", 2, 1, "fahrenheit"]


def test_a_copy_that_knows_a_value_leaves_the_field_as_it_was():
    field, text = Field("name", STRING), Text("ask for will")
    assert [each.values for each in find_mentions(text, field.knowing(["will"]))] == [("will",)]
    assert find_mentions(text, field) == []


@pytest.mark.parametrize(
    ("expected", "texts"),
    [
        (True, "yes please | Fine. | lgtm | 👍 | Yes, go ahead and cancel it | Yes, and a window seat | Sounds good!"),
        (True, "sí | oui, merci | ja bitte | sim | да | 好的 | はい | 네 | ใช่ | I confirm | Please proceed."),
        (False, "no | No, that's fine | 👎 | nein danke | いいえ | 不要 | please don't | No, cancel the other one"),
        (None, "hold on, let me check with my partner | yes, after I check | yes, but make it Tuesday | ok?"),
        (None, "sure, if it is free | ja, aber später | ok, keep them | no rush | good morning | Boston | maybe | "),
    ],
)
def test_agreement(expected, texts):
    assert {text: read_agreement(text.strip()) for text in texts.split("|")} == dict.fromkeys(
        texts.split("|"), expected
    )


@pytest.mark.parametrize(
    ("expected", "texts"),
    [
        (True, "Boston | 42 | pay José 20 | weather in São Paulo | a@x.com | translate 你好 to French | git status"),
        (False, "Überweise 1.200 an Maria | cancelar | キャンセル | envoie 20 euros à Luc | quiero un taxi | 查天气"),
        (False, "Wetter in Berlin heute | Отмени заказ A-1 | che tempo fa a Roma | cek stok untuk ukuran L"),
    ],
)
def test_english_is_told_from_other_languages_in_a_few_words(expected, texts):
    assert [text for text in texts.split(" | ") if Text(text).is_english != expected] == []


def test_stems_join_a_word_to_its_plural():
    assert stem("cities") == stem("city")


@pytest.fixture
def own_vocabulary():
    yield
    vocabulary.cache_clear()


def test_a_user_extends_the_vocabulary_from_a_file(tmp_path, own_vocabulary):
    field = Field("cabin", CABINS)
    assert find_mentions(Text("steerage please"), field) == []
    (tmp_path / "words.toml").write_text('[synonyms]\neconomy = ["steerage", "main cabin"]\n')
    extend_vocabulary(tmp_path / "words.toml")
    for text in ("steerage please", "the main cabin", "coach"):
        assert [each.values for each in find_mentions(Text(text), field)] == [("economy",)]


@pytest.mark.parametrize("source", [{"economy": ["coach"]}, {"synonyms": {"economy": "coach"}}, "no-such-file.toml"])
def test_a_bad_vocabulary_gets_a_clear_error(source):
    with pytest.raises(InputError):
        extend_vocabulary(source)


def _amounts(count, scale):
    return st.sampled_from([f"{count * scale:,}", f"${count * scale}", f"{count} thousand", f"{count}k"])


CASES = st.one_of(
    st.tuples(st.integers(1, 9), st.integers(1, 59), st.sampled_from(["{} hours {} minutes", "{} hr and {} min"])).map(
        lambda each: ("duration_minutes", NUMBER, each[2].format(*each[:2]), 60 * each[0] + each[1])
    ),
    st.integers(1, 999).flatmap(lambda n: _amounts(n, 1000).map(lambda words: ("amount", NUMBER, words, n * 1000))),
    st.integers(1, 300)
    .map(lambda days: NOW.date() + timedelta(days))
    .map(lambda day: ("day", DAY, f"{day:%B} {day.day}", day.isoformat())),
    st.tuples(st.dates(date(2031, 1, 1), date(2035, 1, 1)), st.integers(1, 11)).map(
        lambda each: (
            "start",
            INSTANT,
            f"{each[0]} at {each[1]}pm Pacific",
            datetime(*each[0].timetuple()[:3], each[1] + 12, tzinfo=ZoneInfo("America/Los_Angeles")).isoformat(),
        )
    ),
    st.sampled_from([("coach", "economy"), ("Business", "business"), ("econmy", "economy")]).map(
        lambda each: ("cabin", CABINS, *each)
    ),
)


@given(CASES, st.sampled_from(["{}", "Book it for {} please", "I'd like {}.", "Hi! Use {}, thanks"]))
def test_requests_and_replies_read_the_same_words_alike(case, frame):
    name, schema, words, expected = case
    assert [each.values[0] for each in mentions(frame.format(words), name, schema)] == [expected]
    variable = Variable(name, schema.get("enum", ()), open_bits="enum" not in schema, schema=schema)
    assert read_answers(frame.format(words), [variable], today=NOW) == {name: Reading("value", expected)}


@given(st.text("0123456789 .,:/-+$%年月日点万千两半aTZhkm", max_size=16), st.sampled_from([None, NOW, datetime.max]))
def test_any_digits_give_mentions_inside_the_text(raw, today):
    text = Text(raw, today)
    for name, schema in (("end", INSTANT), ("end_time", STRING), ("year", NUMBER), ("id", STRING), ("to", STRING)):
        assert all(0 <= m.first < m.stop <= len(text.words) for m in find_mentions(text, Field(name, schema)))
