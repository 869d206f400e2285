from datetime import date

import pytest

from worthasking import InputError, Reading, read_reply
from worthasking.replies import MAX_REPLY_CHARACTERS

FRIDAY = date(2019, 3, 1)
COLOURS = ["red", "green", "blue"]
CABINS = ["economy", "premium economy", "business", "first"]
COUNTS = ["1", "2", "3", "4"]


def cases(table):
    """One case for each of the replies, parted by "|", that share an expected reading."""
    return [(text.strip(), expected) for expected, texts in table for text in texts.split("|")]


def value(chosen):
    return Reading("value", chosen)


def excludes(*refused):
    return Reading("excludes", list(refused))


ANY, UNKNOWN, CANCEL, UNCLEAR = map(Reading, ("any", "unknown", "cancel", "unclear"))

COLOUR_CASES = [
    (value("blue"), "blue | BLUE! | 'blue' | I'd like the blue one, please | bleu | blu | How about blue? | dark blue"),
    (
        value("blue"),
        "not red, blue | blue, not red | red, no wait, blue | blue instead of red | blue rather than green",
    ),
    (value("blue"), "the third | the last one | 3rd | option 3 | #3 | number three | No, I want blue | why not blue"),
    (value("blue"), "I don't mind blue | any is fine but I prefer blue | never mind, make it blue | blue if possible"),
    (value("blue"), "red won't work, so blue | I hate red but blue is fine | nothing but blue | blue por favor"),
    (value("blue"), "I don't know, maybe blue | Can I have blue? | I said red, but actually blue | blue 👍"),
    (value("red"), "the first | first one | the former | red. Sorry, I'm not sure about the size"),
    (value("green"), "gren | greeen | the middle one | the second one please"),
    (excludes("blue"), "not the blue one | anything but blue | any colour except blue | no blue | I don't want blue"),
    (excludes("blue"), "blue won't work | blue is out | not the last one | I don't care as long as it isn't blue"),
    (excludes("blue"), "definitely not blue | anything other than blue | I'd rather not have blue | blue is no good"),
    (excludes("blue"), "I don't think it's blue | I can't stand blue | whatever, just not blue | it isn't blue"),
    (excludes("red", "blue"), "neither red nor blue | not red or blue | not red and not blue | not red, not blue"),
    (ANY, "either is fine | any | I don't care | doesn't matter | no preference | up to you | whichever you like"),
    (ANY, "any colour will do | I don't care if it's blue | surprise me"),
    (UNKNOWN, "no idea | I don't know | not sure | dunno | can't remember | skip | I'm not sure if it's blue | ?"),
    (CANCEL, "never mind | stop | Cancel that. | forget it | nevermind, thanks | blue. Actually, never mind | quit"),
    (UNCLEAR, " | ... | purple | red or blue | red and blue | yes | no | the fifth | glue | wait a second | 2"),
    (UNCLEAR, "what does blue cost? | is it blue? | which is cheaper, red or blue? | blue. No, wait | don't stop"),
    (UNCLEAR, "I want to cancel my order | first I need to ask my wife | the second to last | last time I had blue"),
    (UNCLEAR, "any news? | I don't know what you mean | less blue | something like blue but darker | blue? no"),
    (UNCLEAR, "blue is a joke | red, no blue | I already have blue | I don't see why I would want blue"),
    (excludes("blue"), "do not, whatever happens, send blue | no more blue | I'll pass on blue | I refuse blue"),
    (UNCLEAR, "anything else | the one after blue | my wife likes blue but I don't | blue is what I don't want"),
    (UNCLEAR, "nicht blue | pas blue | no quiero blue | не blue | 不要 blue | blue değil | ik wil geen blue | azul"),
    (UNCLEAR, "alles außer blue | tout sauf blue | blue は いや | nechci blue | ma ei taha blue | non voglio blue"),
]


@pytest.mark.parametrize(("text", "expected"), cases(COLOUR_CASES))
def test_a_choice_of_colours(text, expected):
    assert read_reply(text, COLOURS, question="Which colour?") == expected


COUNT_CASES = [
    (value("3"), "there are three of us | 3. | 3 guests for 2 nights | not 2, 3 | 2, sorry, 3 | three, on March 4th"),
    (value("3"), "3 guests and 1 dog | three at 4 pm | 3 people, we arrive on the 2nd | me and two others, so 3"),
    (value("2"), "a couple | two | both of us | 2.0"),
    (value("1"), "just me | one | only one | a single guest"),
    (excludes("2"), "not two"),
    (excludes("1"), "not just me"),
    (UNCLEAR, "7 | twenty-three | 2 or 3 | 2-3 | 2 to 3 | more than 2 | me and 2 friends | 2 adults and 1 child | 2.5"),
    (UNCLEAR, "one moment | the blue one | 2 nights | -2 | A-2 | 3 or more | at 4 pm | no one | $3 | 12"),
    (UNCLEAR, "up to 4 | room 4 | one for me, one for my son | two, no three | I have 2 dogs"),
    (UNCLEAR, "two plus a baby | my wife and 2 kids | two couples | which one | 2 guests and my wife"),
]


@pytest.mark.parametrize(("text", "expected"), cases(COUNT_CASES))
def test_a_count(text, expected):
    assert read_reply(text, COUNTS, question="How many guests?") == expected


TRUTH_CASES = [
    (
        value(True),
        "yes | Yep! | y | sure | ok | that's fine | no problem | why not | I do | with insurance | yes please",
    ),
    (value(True), "insurance sounds good | I don't mind insurance | please add it | go ahead"),
    (value(False), "no | nope | no thanks | I don't | without insurance | I'd rather not | no, that's fine"),
    (value(False), "I don't need insurance | of course not | that's not ok | no insurance please | I don't think so"),
    (UNCLEAR, "maybe | yes and no | yeah no | a refund is fine | I'm good | how much is insurance? | no rush"),
    (UNCLEAR, "ok, let me think | insurance is a scam | I already have insurance | good morning | no sé | ja nein"),
    (UNKNOWN, "no idea | not sure"),
    (value(False), "absolutely don't | definitely no | absolutely never | certainly do not"),
    (UNCLEAR, "yes please don't | of course you shouldn't | correct the name first | exactly which ones"),
    (value(True), "sure no problem | yes don't worry | correct | exactly | correct, thanks"),
]


@pytest.mark.parametrize(("text", "expected"), cases(TRUTH_CASES))
def test_yes_and_no(text, expected):
    reading = read_reply(text, [True, False], question="Do you want insurance?")
    assert reading == expected
    assert type(reading.value) is type(expected.value)


@pytest.mark.parametrize(
    ("question", "text", "options", "expected"),
    [
        ("Do you mind sharing?", "No, not at all", [True, False], value(True)),
        ("Do you mind sharing?", "yes", [True, False], UNCLEAR),
        ("Do you mind sharing?", "yes, I do mind", [True, False], value(False)),
        ("Do you mind sharing?", "I'd rather not", [True, False], UNCLEAR),
        ("Do you mind sharing?", "that's not ok", [True, False], UNCLEAR),
        ("Is blue all right?", "yes", COLOURS, value("blue")),
        ("Is blue all right?", "no", COLOURS, excludes("blue")),
        ("Is blue all right?", "no, green", COLOURS, value("green")),
        ("Is blue all right?", "yes, but make it teal", COLOURS, UNCLEAR),
        ("Red or blue?", "yes", COLOURS, UNCLEAR),
        ("Blue or red?", "the first", COLOURS, value("blue")),
        ("Blue or red?", "blue or red, either is fine", COLOURS, UNCLEAR),
        ("Blue is sold out. Shall I go on?", "yes", COLOURS, UNCLEAR),
        ("Do you want something other than blue?", "yes", COLOURS, UNCLEAR),
        ("Do you have a colour preference?", "no", COLOURS, ANY),
        ("Which colour?", "I don't care about the price", COLOURS, UNCLEAR),
        ("", "premium economy please", CABINS, value("premium economy")),
        ("", "premium econmy", CABINS, value("premium economy")),
        ("", "first class", CABINS, value("first")),
        ("", "the first one", CABINS, UNCLEAR),
        ("", "Delta", ["Delta Airlines", "United Airlines"], value("Delta Airlines")),
        ("", "Air India", ["Air Canada", "Delta Airlines"], UNCLEAR),
        ("", "New Jersey", ["New York", "Boston"], UNCLEAR),
        ("", "Iceland", ["Ireland", "France"], UNCLEAR),
        ("", "Austria", ["Australia", "France"], UNCLEAR),
        ("", "Irelnad", ["Ireland", "France"], value("Ireland")),
        ("", "abnormal", ["normal", "stunted"], UNCLEAR),
        ("", "please check my checking account", ["checking", "savings"], value("checking")),
        ("", "check it", ["checking", "savings"], UNCLEAR),
        ("", "fullsize", ["Compact", "Full-size"], value("Full-size")),
        ("", "sao paulo", ["São Paulo", "Rio"], value("São Paulo")),
        ("", "東京", ["東京", "大阪"], value("東京")),
        ("", "東京じゃない", ["東京", "大阪"], UNCLEAR),
        ("", "quiero el azul, por favor", ["azul", "rojo"], value("azul")),
        ("", "azul no", ["azul", "rojo"], UNCLEAR),
        ("", "C++ please", ["C", "C++", "C#"], value("C++")),
        ("", "I got an A-", ["A", "A-", "A+"], value("A-")),
        ("", "I need a moment", ["A", "B"], UNCLEAR),
        ("", "may I think about it", ["april", "may"], UNCLEAR),
        ("", "in may", ["april", "may"], value("may")),
        ("", "cancel", ["renew", "cancel"], value("cancel")),
        ("", "please cancel it", ["renew", "cancel"], value("cancel")),
        ("", "unknown", ["known", "unknown"], value("unknown")),
        ("", "any", ["any", "all"], value("any")),
        ("", "non-smoking please", ["smoking", "non-smoking"], value("non-smoking")),
        ("", "no smoking", ["smoking", "non-smoking"], excludes("smoking")),
        ("", "it's gt-norm", ["gt-norm", "lt-norm", "norm"], value("gt-norm")),
        ("", "gt norm", ["gt-norm", "lt-norm", "norm"], value("gt-norm")),
        ("", "above norm", ["gt-norm", "lt-norm", "norm"], UNCLEAR),
        ("", "same lst yr", ["same-lst-yr", "same-lst-two-yrs"], value("same-lst-yr")),
        ("", "it is 90-100", ["80-89", "90-100", "lt-80"], value("90-100")),
        ("", "2", ["none", "one", "two"], value("two")),
        ("", "there is none", ["none", "foul"], value("none")),
        ("", "none of those", ["none", "foul"], UNCLEAR),
        ("", "n/a", ["brown", "not applicable"], value("not applicable")),
        ("", "that doesn't apply", ["brown", "not applicable"], value("not applicable")),
        ("", "n/a", ["brown", "tan"], UNCLEAR),
        ("", "yes", ["absent", "present", "not applicable"], value("present")),
        ("", "not present", ["absent", "present"], value("absent")),
        ("", "it's not true", ["true", "false"], value("false")),
        ("", "I think it's false", ["true", "false"], value("false")),
        ("", "no idea", ["yes", "no"], UNKNOWN),
        ("", "no idea", ["no", "some"], UNKNOWN),
        ("", "Colombia", ["Columbia", "Paris"], UNCLEAR),
        ("", "seven in the evening", ["07:00", "19:00"], value("19:00")),
        ("", "at 7", ["12:00", "19:00"], value("19:00")),
        ("", "at 7", ["07:00", "19:00"], UNCLEAR),
        ("", "tomorrow", ["2019-03-02", "2019-03-03"], value("2019-03-02")),
        ("", "tues", ["Monday", "Tuesday"], value("Tuesday")),
        ("", "two and a half", [1, 2.5, None], value(2.5)),
        ("", "none", [1, 2.5, None], value(None)),
        ("", "the Oslo one", [{"city": "Oslo"}, {"city": "Rome"}], value({"city": "Oslo"})),
        ("", "the second", [["ham"], ["ham", "egg"]], value(["ham", "egg"])),
        ("", "ham and tofu", [["ham"], ["ham", "egg"]], UNCLEAR),
        ("How many bags?", "a dozen", None, value(12)),
        ("Which day?", "tomorrow", None, value("2019-03-02")),
        ("Where to?", "to Boston please", None, value("Boston")),
        ("Shall I go on?", "yes", None, value(True)),
    ],
)
def test_a_reply_in_the_light_of_its_question_and_options(question, text, options, expected):
    assert read_reply(text, options, question=question, today=FRIDAY) == expected


def test_one_among_thousands_of_options():
    options = [f"part {number}" for number in range(5_000)]
    assert read_reply("I need part 4321, not part 432", options) == value("part 4321")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"text": "x" * (MAX_REPLY_CHARACTERS + 1)}, "limit of 20,000"),
        ({"text": None}, "must be text"),
        ({"text": "a", "options": "abc"}, "one string"),
        ({"text": "a", "today": "2019-03-01"}, "datetime.date"),
        ({"text": "A1", "schema": {"pattern": "("}}, "regular expression"),
    ],
)
def test_bad_input_gets_a_clear_error(arguments, message):
    with pytest.raises(InputError, match=message):
        read_reply(**arguments)


@pytest.mark.parametrize(
    ("question", "options", "texts"),
    [
        ("Which cabin?", CABINS, "first, tell me the price | it's a business trip | whatever is cheapest"),
        ("Which cabin?", CABINS, "economy unless it is full | let me ask about business | upgrade me from economy"),
        ("Delete them?", [True, False], "yes but only the old ones | yes, after I check | sure, tomorrow"),
        (
            "Delete them?",
            [True, False],
            "ok, keep them | fine, leave them | right, what is that? | yes... wait no",
        ),
        ("How much?", None, "half of 100 | double the 20 | 10% | 50 cents | under $60"),
        ("What day?", None, "I'm away on Friday | I'll tell you tomorrow | Saturday March 10"),
        ("Which city?", None, "Ask Maria"),
    ],
)
def test_a_condition_a_share_or_a_remark_is_no_answer(question, options, texts):
    for text in texts.split(" | "):
        assert read_reply(text, options, question=question, today=FRIDAY) == UNCLEAR, text


def test_not_caring_for_something_turns_it_down():
    assert read_reply("I don't care for red", COLOURS) == excludes("red")
