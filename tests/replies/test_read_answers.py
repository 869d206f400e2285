from datetime import date

import pytest

from worthasking import Reading, Variable
from worthasking.replies import read_answers

FRIDAY = date(2019, 3, 1)
ANY, UNKNOWN, CANCEL, UNCLEAR = map(Reading, ("any", "unknown", "cancel", "unclear"))


def open_variable(name, values=(), **schema):
    return Variable(name, values, open_bits=10, schema={"type": "string", **schema})


VARIABLES = {
    variable.name: variable
    for variable in (
        open_variable("origin"),
        open_variable("destination"),
        open_variable("city", ["York", "Paris"]),
        open_variable("name"),
        open_variable("last_name"),
        open_variable("country"),
        open_variable("address"),
        open_variable("order_id", ["B-1"]),
        open_variable("phone_number"),
        open_variable("booking", pattern=r"^[A-Z]-\d{5}$"),
        open_variable("email", format="email"),
        open_variable("path"),
        open_variable("message"),
        open_variable("commit_message"),
        open_variable("title"),
        open_variable("day", format="date"),
        open_variable("check_in_date", format="date"),
        open_variable("check_out_date", format="date"),
        open_variable("time"),
        open_variable("start", format="date-time"),
        open_variable("adults", type="integer", minimum=1, maximum=9),
        open_variable("children", type="integer"),
        open_variable("amount", type="number"),
        open_variable("duration_minutes", type="integer"),
        open_variable("toppings", type="array", items={"enum": ["ham", "egg", "olives"]}),
        open_variable("guests", type="array", items={"type": "string"}),
        open_variable("sizes", type="array", items={"type": "integer"}),
        Variable("cabin", ["economy", "business"]),
        Variable("insurance", [True, False]),
        Variable("refundable", [True, False]),
        Variable("age", ["under 18", "18 to 64", "65 or more"], cuts=[18, 65]),
        Variable("legs", [0, 2, 4]),
        Variable("cap_color", ["brown", "white"]),
        Variable("stalk_color", ["brown", "white", "pink"]),
        Variable("habitat", ["leaves", "woods"]),
    )
}


def read(text, asked, others="", **options):
    asked, others = ([VARIABLES[name] for name in names.split()] for names in (asked, others))
    return read_answers(text, asked, others=others, today=FRIDAY, **options)


def reading(expected):
    return expected if isinstance(expected, Reading) else Reading("value", expected)


ONE_ANSWER = [
    ("destination", "Boston", "Boston | to Boston please | I'm flying to Boston. | from Denver to Boston"),
    ("destination", "Boston", "not Denver, Boston | How about Boston? | Boston, thanks! | the destination is Boston"),
    ("destination", "Boston", "I want to go to Boston tomorrow | Denver, no wait, Boston | Hi! Boston would be great"),
    ("destination", "new york", "new york | um, new york i think"),
    ("destination", "The Hague", "The Hague | to The Hague"),
    ("destination", "Berkeley, CA", "Berkeley, CA | to Berkeley, CA please"),
    ("destination", "Paris, France", "Paris, France"),
    ("destination", "St. Louis", "St. Louis"),
    ("destination", "Nice", "to Nice"),
    ("destination", "Rio de Janeiro", "Rio de Janeiro"),
    ("destination", Reading("excludes", ["Boston"]), "not Boston | anywhere but Boston"),
    ("destination", UNCLEAR, "why do you ask? | hello | thanks | hmm let me think | nice weather today | yes | ok"),
    ("destination", UNCLEAR, "Boston or Denver | from Denver | my friend John said hi | what are my options | lol"),
    ("destination", UNCLEAR, "the same as last time | I'm starving | one sec | Is Boston far? | somewhere warm | 42"),
    ("destination", UNCLEAR, "no lo sé | nicht Berlin | ich weiss es nicht | tomorrow | I love pizza | you are slow"),
    ("destination", UNCLEAR, "my dog is barking | that's private | Good Morning | sounds good | it's complicated"),
    (
        "destination",
        UNCLEAR,
        "I need a refund | can you hurry | call me later | Thank You | it is raining | je sais pas",
    ),
    ("destination", ANY, "anywhere | I don't care"),
    ("destination", UNKNOWN, "no idea | I haven't decided"),
    ("destination", CANCEL, "never mind | stop"),
    ("city", "Paris", "paris | in paris please"),
    ("city", "New York", "New York | it's New York"),
    ("city", "kansas city", "kansas city"),
    ("name", "Will Smith", "Will Smith | my name is Will Smith | I'm Will Smith"),
    ("name", "Anne-Marie O'Neil", "it's Anne-Marie O'Neil"),
    ("name", "Pride and Prejudice", 'it is called "Pride and Prejudice" | Pride and Prejudice'),
    ("name", UNCLEAR, "will smith"),
    ("address", "12 Main Street", "12 Main Street | send it to 12 Main Street please"),
    ("address", "12 Main St, Springfield, IL 62704", "12 Main St, Springfield, IL 62704"),
    ("order_id", "A-10442", "it's A-10442 | A-10442. | order #A-10442 | not A-10441, A-10442 | I can't find A-10442"),
    ("order_id", "b-1", "b-1"),
    ("order_id", "00123", "00123 | the number is 00123"),
    ("order_id", UNCLEAR, "where do I find it? | the blue one | A-1 or A-2 | give me 2 minutes | it ends in 442"),
    ("order_id", UNCLEAR, "I ordered 2 shirts | it was on March 3rd | it cost $40 | the 2nd one"),
    ("order_id", UNKNOWN, "I don't have it handy"),
    ("phone_number", "+1 (415) 555-0100", "it's +1 (415) 555-0100"),
    ("booking", "A-10442", "I think it's A-10442, from 2 days ago"),
    ("booking", UNCLEAR, "A-104 | hello"),
    ("email", "jo.b+x@example.org", "use jo.b+x@example.org. | <jo.b+x@example.org>"),
    ("email", UNCLEAR, "jo at example | my work one"),
    ("path", "/tmp/out.txt", "/tmp/out.txt | use /tmp/out.txt please"),
    ("path", "~/my_files/", "~/my_files/"),
    ("message", "Running late, don't wait", "Running late, don't wait | say Running late, don't wait"),
    ("title", "Blue Velvet", "Blue Velvet. | I'd like to watch Blue Velvet"),
    ("title", "Fix the login page on phones", "Fix the login page on phones"),
    ("name", "Grand Hotel - Old Town", "it's Grand Hotel - Old Town"),
    ("message", UNCLEAR, "what should I write? | hold on | ok"),
    ("day", "2019-03-08", "next Friday | March 8th | the 8th | in a week | 8 March 2019 | not tomorrow, the 8th"),
    ("day", UNCLEAR, "01/02/2024 | February 30 | soon | before March 8th | Monday or Tuesday | next week"),
    ("day", UNCLEAR, "the second Tuesday of July | Friday next month | the 5th in August | July 4, 26 | July 4-6"),
    ("name", UNCLEAR, "hmmmm | this is ridiculous | please hurry | Noted | it's urgent | Sorry, I was away"),
    ("time", "16:30", "half past 4 in the evening | 4:30pm | at 16:30"),
    ("time", UNCLEAR, "at 7 | 7:30 | evening | 5-7 pm | after 6 pm"),
    ("start", "2019-03-02T19:00:00", "tomorrow at 7 pm | 2019-03-02T19:00"),
    ("start", "2019-03-02T19:00:00+01:00", "2019-03-02T19:00:00+01:00"),
    ("start", "2019-03-02T19:00:00-05:00", "tomorrow at 7 pm EST | tomorrow at 7pm New York time"),
    ("start", UNCLEAR, "tomorrow | at 7 pm | July 4 at 7 pm EST | tomorrow at 7 pm ship time"),
    ("adults", 2, "two | 2 adults and 3 children"),
    ("adults", UNCLEAR, "12 | 0 | 2.5 | a few | 3 children"),
    ("last_name", UNCLEAR, "Smith, John"),
    ("country", UNCLEAR, "Lyon, France"),
    ("children", 0, "no children | zero"),
    ("amount", 1200.5, "$1,200.50 | send 1200.5 dollars"),
    ("amount", 1500, "fifteen hundred | 1.5k | one thousand five hundred bucks"),
    ("amount", UNCLEAR, "half | 1e5 | 1/2 | twelve fifty | a few hundred"),
    ("amount", UNCLEAR, "1 1/2 | two thirds | one half | 2 and a quarter | three quarters | point five | $5 mil"),
    ("amount", -5, "-5 | -$5 | $-5"),
    ("amount", 5 * 10**12, "5 trillion | five trillion"),
    ("time", "19:05", "7 05 pm | seven oh five pm"),
    ("day", UNCLEAR, "tomorrow week"),
    ("duration_minutes", 90, "90 | an hour and a half | 90 mins | 1 hour 30 minutes"),
    ("toppings", ["ham", "olives"], "ham and olives | ham, olives, no egg"),
    ("toppings", UNCLEAR, "ham or egg | ham and tofu | tofu and ham | no egg"),
    ("guests", ["Ann", "Bo Li", "Cy"], "Ann, Bo Li and Cy"),
    ("sizes", [3, 3, 5], "3, 3 and 5"),
    ("age", 42, "42 | she is forty-two | 42 years old"),
    ("age", "under 18", "under 18 | he's under 18 | the first"),
    ("age", UNCLEAR, "over 30"),
]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [(name, text.strip(), expected) for name, expected, texts in ONE_ANSWER for text in texts.split("|")],
)
def test_one_answer(name, text, expected):
    assert read(text, name) == {name: reading(expected)}


@pytest.mark.parametrize(
    ("asked", "text", "expected"),
    [
        ("origin destination", "to Denver from Boston", ["Boston", "Denver"]),
        ("origin destination", "Boston to Denver", ["Boston", "Denver"]),
        ("origin destination", "Boston, Denver", ["Boston", "Denver"]),
        ("origin destination", "destination: Denver, origin: Boston", ["Boston", "Denver"]),
        ("origin destination", "Boston", [UNCLEAR, UNCLEAR]),
        ("origin destination", "Berkeley, CA", [UNCLEAR, UNCLEAR]),
        ("origin destination", "to Denver", [UNCLEAR, "Denver"]),
        (
            "destination day adults cabin",
            "Denver next Friday, two of us, economy",
            ["Denver", "2019-03-08", 2, "economy"],
        ),
        ("destination day time", "I'm going to San Diego on the 8th at 7 pm", ["San Diego", "2019-03-08", "19:00"]),
        ("day origin destination insurance", "Reno, Rome, tomorrow, yes", ["2019-03-02", "Reno", "Rome", True]),
        ("address adults", "12 Main Street, 2 adults", ["12 Main Street", 2]),
        ("adults children", "3 children and 2 adults", [2, 3]),
        ("adults children", "2 adults 3 children", [2, 3]),
        ("adults children", "adults: 2 children: 3", [2, 3]),
        ("adults children", "2, 3", [2, 3]),
        ("adults children", "2 adults, no children", [2, 0]),
        ("adults children", "2", [UNCLEAR, UNCLEAR]),
        ("adults children", "2, no idea", [2, UNKNOWN]),
        ("check_in_date check_out_date", "from March 3 to March 5", ["2019-03-03", "2019-03-05"]),
        ("check_in_date check_out_date", "March 3-5", ["2019-03-03", "2019-03-05"]),
        ("check_in_date check_out_date", "check out March 5, check in March 3", ["2019-03-03", "2019-03-05"]),
        ("cabin insurance", "business, no insurance", ["business", False]),
        ("cabin insurance", "business with insurance", ["business", True]),
        ("cabin insurance", "business and yes", ["business", True]),
        ("cabin insurance", "yes, business", ["business", UNCLEAR]),
        ("cabin insurance", "business", ["business", UNCLEAR]),
        ("cabin insurance", "any cabin, insurance: no", [ANY, False]),
        ("cabin day", "not business, tomorrow", [Reading("excludes", ["business"]), "2019-03-02"]),
        ("cabin day adults", "economy, the rest doesn't matter", ["economy", UNCLEAR, UNCLEAR]),
        ("insurance refundable", "yes, no", [True, False]),
        ("insurance refundable", "yes", [UNCLEAR, UNCLEAR]),
        ("insurance refundable", "yes to both", [UNCLEAR, UNCLEAR]),
        ("insurance refundable", "refundable but no insurance", [False, True]),
        ("cap_color stalk_color", "the stalk is white and the cap is brown", ["brown", "white"]),
        ("cap_color stalk_color", "white stalk, brown cap", ["brown", "white"]),
        ("cap_color stalk_color", "brown, white", ["brown", "white"]),
        ("order_id email", "A-10442, jo1@example.org", ["A-10442", "jo1@example.org"]),
        ("name message", "name: Jo, message: running late", ["Jo", "running late"]),
        ("origin cabin", "no idea", [UNKNOWN, UNKNOWN]),
        ("origin cabin", "never mind", [CANCEL, CANCEL]),
        ("origin cabin", "", [UNCLEAR, UNCLEAR]),
    ],
)
def test_several_answers_in_one_reply(asked, text, expected):
    assert read(text, asked) == dict(zip(asked.split(), map(reading, expected), strict=True))


@pytest.mark.parametrize(
    ("asked", "others", "text", "expected"),
    [
        ("cabin", "day origin", "actually make it Tuesday", {"cabin": UNCLEAR, "day": "2019-03-05"}),
        ("destination", "day", "actually make it Tuesday", {"destination": UNCLEAR, "day": "2019-03-05"}),
        ("destination", "cabin", "Boston, and business please", {"destination": "Boston", "cabin": "business"}),
        ("destination", "origin", "Boston", {"destination": "Boston"}),
        ("destination", "origin", "Boston, but from Denver", {"destination": "Boston", "origin": "Denver"}),
        ("destination", "origin", "actually make it Denver", {"destination": UNCLEAR}),
        ("cabin", "origin destination", "economy. Change the origin to Reno", {"cabin": "economy", "origin": "Reno"}),
        ("cabin", "insurance", "economy, no insurance", {"cabin": "economy", "insurance": False}),
        ("cabin", "insurance", "yes", {"cabin": UNCLEAR}),
        ("cabin", "origin name", "economy, cheers mate", {"cabin": "economy"}),
        ("cabin", "day", "economy, my sister flew on Tuesday", {"cabin": "economy"}),
        ("cabin", "origin", "economy, I'm calling from work", {"cabin": "economy"}),
        ("adults", "children", "2, and 3 children", {"adults": 2, "children": 3}),
        ("adults", "children", "2", {"adults": 2}),
        ("cap_color", "stalk_color habitat", "brown, like the leaves", {"cap_color": "brown"}),
        ("cap_color", "stalk_color", "pink", {"cap_color": UNCLEAR}),
        ("cap_color", "stalk_color", "the stalk is white", {"cap_color": UNCLEAR, "stalk_color": "white"}),
    ],
)
def test_other_variables_change_only_when_the_reply_plainly_says_so(asked, others, text, expected):
    assert read(text, asked, others) == {name: reading(each) for name, each in expected.items()}


@pytest.mark.parametrize(
    ("name", "shown", "numbered", "text", "expected"),
    [
        ("cabin", ["business", "economy"], False, "the first", "business"),
        ("cabin", ["business", "economy"], False, "1", UNCLEAR),
        ("cabin", ["business", "economy"], True, "1", "business"),
        ("cabin", ["business", "economy"], True, "2 please", "economy"),
        ("cabin", ["business", "economy"], True, "not 2", Reading("excludes", ["economy"])),
        ("cabin", ["business", "economy"], True, "3", UNCLEAR),
        ("legs", [4, 0, 2], True, "2", 2),
        ("legs", [4, 0, 2], True, "1", 4),
        ("city", ["Paris", "York"], False, "the second one", "York"),
        ("order_id", ["B-1"], False, "the 1st one", "B-1"),
    ],
)
def test_positions_follow_the_order_shown(name, shown, numbered, text, expected):
    assert read(text, name, shown={name: shown}, numbered=numbered) == {name: reading(expected)}


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        ("message", "Make it shorter | lgtm | shorter please | too formal | Can you make it friendlier | Rewrite that"),
        ("message", "Tell him I'm late | use your version | in Spanish | Hazlo más corto, por favor | 👍 | Looks good"),
        ("message", "Add a greeting at the start | please remove the last sentence | Put the date in"),
        ("origin", "cancelar | Cancelar | キャンセル | 取消 | abbrechen | Annuler | отмена | peruuta"),
        ("amount", "I have 300 in my account | I only have $300 | I paid 300 last week | we spent 300"),
        ("name", "cancelar | Stopp | キャンセル"),
        ("destination", "I'm in Boston now | I live in Boston | we are at Heathrow"),
    ],
)
def test_a_remark_to_the_asker_is_never_the_value(name, texts):
    assert [text for text in texts.split(" | ") if read(text, name) != {name: UNCLEAR}] == []


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("origin", "I'm in Boston now", "Boston"),
        ("origin", "fremont", "fremont"),
        ("origin", "München", "München"),
        ("name", "Jiménez", "Jiménez"),
        ("title", "Dinner", "Dinner"),
        ("adults", "we have 3 adults", 3),
        ("amount", "I have to send 300", 300),
        ("commit_message", "Add tests for the parser", "Add tests for the parser"),
        ("message", "Make sure you lock up", "Make sure you lock up"),
        ("message", 'Make it "Back at 5"', "Back at 5"),
    ],
)
def test_a_like_reply_is_still_read(name, text, expected):
    assert read(text, name) == {name: reading(expected)}


def test_with_a_draft_on_show_only_marked_words_replace_it():
    shown = {"message": ["See you at 4"]}
    assert read("Less stiff and a smiley", "message", shown=shown) == {"message": UNCLEAR}
    assert read("say Back at 5", "message", shown=shown) == {"message": reading("Back at 5")}


@pytest.mark.parametrize(("text", "expected"), [("show me the first one", UNCLEAR), ("1", True), ("option 2", False)])
def test_a_position_answers_yes_or_no_only_when_it_is_all_that_is_said(text, expected):
    options = {"question": "Permanent? 1. yes 2. no", "shown": {"insurance": [True, False]}, "numbered": True}
    assert read(text, "insurance", **options) == {"insurance": reading(expected)}


def test_one_id_is_given_and_the_other_is_not_known():
    text = "The reservation ID is KQZTLM. I don't remember my user ID right now, sorry!"
    readings = read_answers(text, [open_variable("user_id"), open_variable("reservation_id")])
    assert readings == {"user_id": UNKNOWN, "reservation_id": reading("KQZTLM")}
