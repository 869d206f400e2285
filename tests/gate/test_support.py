"""Which values a conversation supports. Each case is (arguments with their values, words), and is model-labelled."""

import pytest
from gate_helpers import TODAY, assistant, schema, tool_exchange, user

import worthasking as wa

TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", list: "array", dict: "object"}


def asked(proposed, said, name="act", **properties):
    """Return the arguments that the gate asks about."""
    tool = schema(name, **({key: TYPES[type(value)] for key, value in proposed.items()} | properties))
    step = wa.Gate(tool).inquire(proposed, [user(said)] if isinstance(said, str) else said, today=TODAY).next()
    assert isinstance(step, wa.Ask | wa.Commit)
    return set(step.variables) if isinstance(step, wa.Ask) else set()


SUPPORTED = [
    ({"order_id": "A-10442"}, "Where is order a-10442?"),
    ({"order_id": "10442"}, "Cancel order #10442."),
    ({"order_id": 10442}, "It's about ORD-10442"),
    ({"order_id": "ORD-123"}, "refund ord123 please"),
    ({"order_id": "55120"}, "I never received order 55120"),
    ({"order_id": "55120"}, "Order 55120 hasn't arrived yet."),
    ({"order_id": "55120"}, "I don't want order 55120 anymore, please cancel it"),
    ({"order_id": "55120"}, "I'm not happy with order 55120."),
    ({"order_id": "W-2231"}, "My order W-2231 is wrong, I'd like a refund"),
    ({"device": "router"}, "My router isn't working"),
    ({"path": "/etc/hosts"}, "I can't edit /etc/hosts, can you?"),
    ({"zip": "02139"}, "my zip is 02139"),
    ({"phone": "+14155550134"}, "Call me on +1 (415) 555-0134"),
    ({"phone": "4155550134"}, "Call me on 415-555-0134"),
    ({"email": "ada@example.com"}, "Write to Ada@Example.com."),
    ({"url": "https://example.com/a"}, "open example.com/a"),
    ({"url": "https://example.com/a?b=1"}, "fetch (https://example.com/a?b=1)."),
    ({"repo": "octo/widgets"}, "star https://github.com/octo/widgets"),
    ({"owner": "octo", "repo": "widgets"}, "list the issues of octo/widgets"),
    ({"guests": 3}, "There are three of us"),
    ({"guests": 4}, "a table for four at 7pm"),
    ({"guests": 2}, "dinner for me and my wife"),
    ({"passengers": 1}, "It's just me."),
    ({"amount": 1200.5}, "send $1,200.50"),
    ({"amount": 2500}, "send 2.5k"),
    ({"amount_cents": 1999}, "charge $19.99"),
    ({"duration_minutes": 90}, "block an hour and a half"),
    ({"seconds": 300}, "set a timer for five minutes"),
    ({"nights": 7}, "stay for a week"),
    ({"discount": 0.2}, "give 20% off"),
    ({"temperature": 21}, "set it to 21 degrees"),
    ({"volume": 7}, "turn it up to 7"),
    ({"limit": 5}, "show the top 5 restaurants"),
    ({"size": 9}, "these shoes in size 9 please"),
    ({"floor": 3}, "on the third floor"),
    ({"width": 800, "height": 600}, "resize it to 800x600"),
    ({"a": 2, "b": 3}, "what is 2 plus 3"),
    ({"a": 2, "b": 3}, "what is 2+3?"),
    ({"port": 8080, "host": "localhost"}, "connect to localhost:8080"),
    ({"min_price": 10, "max_price": 20}, "something between $10 and $20"),
    ({"min_price": 100, "max_price": 200}, "in the 100-200 range"),
    ({"year": 2019}, "the filings of 2019"),
    ({"month": 3, "year": 2024}, "the report for March 2024"),
    ({"version": "3.11"}, "install python 3.11"),
    ({"item": "pizza", "quantity": 1}, "I'd like a pizza"),
    ({"item": "burger", "quantity": 2}, "two burgers please"),
    ({"day": "2027-03-02"}, "tomorrow"),
    ({"day": "2027-03-05"}, "this Friday"),
    ({"day": "03/05/2027"}, "on March 5"),
    ({"day": "2027-03-06"}, "Is the 6th available?"),
    ({"start": "2027-03-02T15:00:00"}, "meet tomorrow at 3pm"),
    ({"start": "2027-03-02T15:00:00Z", "end": "2027-03-02T16:00:00Z"}, "meet tomorrow from 3 to 4pm"),
    ({"start": "2027-03-02T15:00:00", "end": "2027-03-02T15:30:00"}, "meet tomorrow at 3pm for 30 minutes"),
    ({"check_in": "2027-03-05", "check_out": "2027-03-08"}, "a room from March 5 for three nights"),
    ({"check_in": "2027-03-05", "check_out": "2027-03-08"}, "arriving March 5 and leaving March 8"),
    ({"check_in": "2027-03-05", "check_out": "2027-03-08"}, "March 5-8"),
    ({"start_date": "2027-02-01", "end_date": "2027-02-28"}, "sales for last month"),
    ({"time": "19:30"}, "half past seven in the evening"),
    ({"time": "7:30 PM"}, "at 19:30"),
    ({"location": "Berkeley, CA"}, "weather in Berkeley"),
    ({"location": "Austin, TX"}, "weather in Austin, Texas"),
    ({"location": "Paris, France"}, "weather in paris"),
    ({"location": "London, UK"}, "weather in London"),
    ({"location": "Tel Aviv, Israel"}, "weather in Tel Aviv"),
    ({"location": "Beijing, China"}, "weather in Beijing"),
    ({"location": "Moscow, Russia"}, "weather in Moscow"),
    ({"location": "Ha Noi, Vietnam"}, "weather in Hanoi"),
    ({"location": "Cambridge, MA, USA"}, "weather in Cambridge, Massachusetts"),
    ({"location": "New York, NY"}, "weather in NYC"),
    ({"location": "123 Main St, Springfield, IL"}, "deliver to 123 Main Street in Springfield, Illinois"),
    ({"city": "Lisbon", "country": "Portugal"}, "weather in Lisbon"),
    ({"city": "San Francisco"}, "hotels in sf"),
    ({"city": "Los Angeles"}, "hotels in L.A."),
    ({"city": "New York"}, "hotels in NY"),
    ({"city": "New York City"}, "hotels in New York"),
    ({"city": "Washington D.C."}, "hotels in DC"),
    ({"city": "Las Vegas"}, "hotels in vegas"),
    ({"city": "Zürich"}, "trains to Zurich"),
    ({"city": "Amsterdam"}, "trains to Amsterdm"),
    ({"city": "上海"}, "上海的天气怎么样"),
    ({"origin": "BOS", "destination": "DEN"}, "fly from Boston to Denver"),
    ({"origin": "Boston", "destination": "Denver"}, "Boston-Denver please"),
    ({"origin": "Boston", "destination": "Denver"}, "I'm in Boston and need to get to Denver"),
    ({"origin": "Boston", "destination": "Denver"}, "I want to leave for Denver out of Boston"),
    ({"from_currency": "USD", "to_currency": "EUR"}, "convert $50 to euros"),
    ({"from_currency": "GBP", "to_currency": "JPY"}, "change 20 pounds into yen"),
    ({"target_language": "fr"}, "translate this into French"),
    ({"timezone": "America/New_York"}, "New York time"),
    ({"name": "Ada Lovelace"}, "This is Ada Lovelace's booking"),
    ({"first_name": "Ada", "last_name": "Lovelace"}, "My name is Ada Lovelace"),
    ({"name": "Ada Lovelace"}, "first name Ada, last name Lovelace"),
    ({"title": "Don't Look Up"}, "play Don't Look Up"),
    ({"title": "No Time to Die"}, "tickets for No Time to Die"),
    ({"restaurant": "Lark Creek Kitchen"}, "a table at Lark Creek"),
    ({"recipient": "Maria", "amount": 50, "currency": "USD"}, "Send fifty dollars to Maria"),
    ({"iban": "DE89370400440532013000"}, "to DE89 3704 0044 0532 0130 00"),
    ({"expression": "23 * 47"}, "what is 23 times 47?"),
    ({"old_date": "2027-03-12", "new_date": "2027-03-09"}, "change my booking from March 12 to March 9"),
    ({"guests": 3}, "Quiero una mesa para 3 personas"),
    ({"path": "/var/log"}, "list /var/log/"),
    ({"title": "The Matrix"}, "play matrix"),
    ({"title": "Dentist appointment"}, "add an appointment with the dentist"),
    ({"service": "hair_cut"}, "book a haircut"),
    ({"query": "vegan restaurants Lisbon"}, "Find me a restaurant in Lisbon, it has to be vegan"),
    ({"to": "Sam", "message": "I will be late."}, "Tell Sam I'll be late"),
    ({"command": "ls -la /tmp"}, "run ls -la /tmp"),
    ({"tags": ["red", "blue"]}, "tag it blue and red"),
    ({"items": [{"name": "latte", "quantity": 2}, {"name": "bagel", "quantity": 1}]}, "two lattes and a bagel"),
    ({"insurance": True}, "with insurance please"),
    ({"start_date": "next week"}, "a forecast for Lisbon, starting next week"),
    ({"date_column": "created"}, "group the rows by the created column"),
    ({"only_unread": True}, "show my unread mail"),
    ({"exclude_private": True}, "list the public boards"),
    ({"include_inactive": False}, "list the active members"),
    ({"insurance": False}, "no insurance"),
    ({"pets_allowed": True}, "somewhere that takes dogs"),
    ({"notifications_enabled": False}, "turn notifications off"),
    ({"enabled": False}, "turn it off"),
    ({"on": True}, "switch on the lamp"),
    ({"is_private": False}, "make the repo public"),
    ({"skip_tests": True}, "deploy without the tests"),
    ({"round_trip": False}, "a one-way ticket"),
    ({"nonstop": True}, "nonstop only"),
    ({"gluten_free": True}, "it must be gluten-free"),
]

GUESSED = [
    ({"order_id": "12345"}, "Cancel my order"),
    ({"order_id": "my order"}, "Cancel my order"),
    ({"order_id": "unknown"}, "The number is unknown to me"),
    ({"order_id": ""}, "Cancel my order"),
    ({"order_id": "1044"}, "Cancel order 10442"),
    ({"order_id": "A-10442"}, "Cancel order B-10442"),
    ({"order_id": "A-10442"}, "Cancel a parcel, B-10442"),
    ({"order_id": "A-104"}, "Cancel order A-104-2"),
    ({"order_id": "5512"}, "Cancel my order. My customer number is 5512."),
    ({"order_id": "5512"}, "Don't cancel order 5512, cancel 5513"),
    ({"order_id": 2}, "Cancel the order of 2 shirts"),
    ({"order_id": "250"}, "Refund my order, it was $250"),
    ({"zip": "2139"}, "my zip is 02139"),
    ({"email": "ada@example.com"}, "Write to Ada at work"),
    ({"email": "ada@example.com"}, "Write to big.ada@example.com"),
    ({"email": "Ada"}, "Write to Ada"),
    ({"path": "/tmp"}, "delete /tmp/cache"),
    ({"path": "/cache"}, "delete /tmp/cache"),
    ({"path": "/"}, "delete /tmp/cache"),
    ({"path": "report.pdf"}, "delete the pdf of the report"),
    ({"path": "/home"}, "delete my home videos"),
    ({"command": "rm -rf /tmp"}, "run rm on /tmp/cache"),
    ({"guests": 1}, "Book a table, a quiet one"),
    ({"guests": 7}, "Book a table at 7pm"),
    ({"guests": 7}, "Book a table at 7"),
    ({"guests": 5}, "Book a table on March 5"),
    ({"guests": 3}, "Book a hotel for 3 nights"),
    ({"passengers": 1}, "Find a one way flight"),
    ({"amount": 50}, "send 500"),
    ({"amount": 50}, "send -50"),
    ({"amount": 50}, "not 50, send 60"),
    ({"amount": 4421}, "pay the card ending in 4421"),
    ({"amount_cents": 20}, "charge $20"),
    ({"duration_minutes": 2}, "block 2 hours"),
    ({"distance_km": 5}, "within 5 miles"),
    ({"day": "2027-03-01"}, "Book me a flight"),
    ({"day": "2026-03-05"}, "Book me a flight on March 5"),
    ({"day": "2027-03-05"}, "any day but March 5"),
    ({"start": "2027-03-02T09:00:00"}, "meet tomorrow"),
    ({"start": "2027-03-02T03:00:00"}, "meet tomorrow at 3pm"),
    ({"location": "Berkeley, Walrus"}, "weather in Berkeley"),
    ({"location": "Portland, OR"}, "weather in Portland, Maine"),
    ({"location": "Paris, France"}, "weather in Paris, Texas"),
    ({"location": "Boston, Japan"}, "weather in Boston"),
    ({"city": "York"}, "weather in New York"),
    ({"city": "San Jose"}, "weather in San Diego for Jose"),
    ({"city": "Austria"}, "weather in Australia"),
    ({"city": "Paris"}, "anywhere but Paris"),
    ({"state": "IN"}, "I live in a small town"),
    ({"origin": "LHR"}, "fly from London"),
    ({"destination": "Boston"}, "fly from Boston"),
    ({"name": "John Smith"}, "invite John Doe and Mary Smith"),
    ({"name": "John Smith"}, "invite John"),
    ({"pickup": "Fresno Airport"}, "pick me up at Fresno Station"),
    ({"pickup": "Fresno Airport"}, "pick me up in Fresno"),
    ({"branch": "login"}, "delete feature/login"),
    ({"expression": "23 + 47"}, "what is 23*47"),
    ({"expression": "47 - 23"}, "what is 23 - 47"),
    ({"guests": 4}, "a table for 4, no, 6"),
    ({"password": "hunter2"}, "the password is Hunter2"),
    ({"amount": 100}, "I'm 100% sure, pay him"),
    ({"name": "Mark"}, "mark it as done"),
    ({"city": "Nice"}, "find a nice hotel"),
    ({"command": "rm /tmp"}, "run rm on /tmp/cache"),
    ({"command": "rm -rf /"}, "run rm -rf /tmp"),
    ({"path": "/etc"}, "clear ../etc"),
    ({"order_id": "A-10442"}, "Cancel order 10442"),
    ({"name": "Joan"}, "invite John"),
    ({"query": "cheap vegan restaurants"}, "Find me a vegan restaurant"),
    ({"message": "I will not be late"}, "Tell Sam I will be late"),
    ({"tags": ["red", "green"]}, "tag it red"),
    ({"insurance": True}, "no insurance"),
    ({"exclude_private": False}, "list the public boards"),
    ({"start_date": "Lisbon"}, "a forecast for Lisbon, starting on Friday"),
    ({"insurance": True}, "book the flight"),
    ({"insurance": False}, "book the flight"),
    ({"insurance": True}, "How much is insurance?"),
    ({"force": True}, "push my branch"),
    ({"delete_backups": True}, "delete the files but keep the backups"),
    ({"gluten_free": False}, "it must be gluten-free"),
]

SWAPPED = [
    ({"origin": "Denver", "destination": "Boston"}, "Fly me from Boston to Denver"),
    ({"origin": "Denver", "destination": "Boston"}, "Get me to Denver. I'm leaving from Boston."),
    ({"origin": "Denver", "destination": "Boston"}, "Boston to Denver"),
    ({"origin": "Denver", "destination": "Boston"}, "boston to denver"),
    ({"origin": "DEN", "destination": "BOS"}, "BOS-DEN please"),
    ({"from_account": "222333", "to_account": "111222"}, "move it from account 111222 to account 222333"),
    ({"source": "b.txt", "destination": "a.txt"}, "copy a.txt to b.txt"),
    ({"old_name": "beta", "new_name": "alpha"}, "rename alpha to beta"),
    ({"check_in": "2027-03-08", "check_out": "2027-03-05"}, "March 5 and March 8"),
    ({"adults": 3, "children": 2}, "2 adults and 3 kids"),
    ({"width": 20, "height": 30}, "width 30, height 20"),
    ({"width": 20, "height": 30}, "30 wide and 20 high"),
    ({"width": 600, "height": 800}, "resize it to 800x600"),
    ({"amount": 7731, "account_id": 50}, "pay $50 into account 7731"),
    ({"first_name": "Lovelace", "last_name": "Ada"}, "My name is Ada Lovelace"),
    ({"city": "France", "country": "Lyon"}, "weather in Lyon, France"),
    ({"song": "Adele", "artist": "Hello"}, "play Hello by Adele"),
    ({"subject": "see you soon", "body": "Lunch"}, "mail it with subject 'Lunch' and body 'see you soon'"),
    ({"event_id": "2027-03-05", "day": "EV-77"}, "move event EV-77 to March 5"),
    ({"dividend": 4, "divisor": 12}, "divide 12 by 4"),
]


@pytest.mark.parametrize(("proposed", "said"), SUPPORTED)
def test_what_was_said_is_not_asked(proposed, said):
    assert not asked(proposed, said)


@pytest.mark.parametrize(("proposed", "said"), GUESSED)
def test_what_was_not_said_is_asked(proposed, said):
    assert asked(proposed, said) == proposed.keys()


@pytest.mark.parametrize(("proposed", "said"), SWAPPED)
def test_swapped_values_are_asked(proposed, said):
    assert asked(proposed, said) == proposed.keys()


CABINS = ["economy", "premium economy", "business"]
PROVINCES = {"enum": [1, 2, 3], "description": "Where to go: 1 for Bangkok, 2 for Chiang Mai, 3 for Chonburi."}


@pytest.mark.parametrize(
    ("choices", "value", "said", "is_supported"),
    [
        (["checking", "savings"], "checking", "check my balance", False),
        (["check", "cash"], "check", "from my checking account", False),
        (["checking", "savings"], "checking", "my Checking account", True),
        (CABINS, "economy", "premium economy please", False),
        (CABINS, "premium economy", "economy please", False),
        (CABINS, "business", "anything but business", False),
        (CABINS, "business", "not economy, business", True),
        (CABINS, "economy", "economy... actually, make it business", False),
        (CABINS, "business", "buisness class", True),
        (["CREDIT_CARD", "GIFT_CARD"], "GIFT_CARD", "put it on a gift card", True),
        (["CREDIT_CARD", "GIFT_CARD"], "GIFT_CARD", "put it on my card", False),
        (["Delta Airlines", "United Airlines"], "Delta Airlines", "fly Delta", True),
        (["ASC", "DESC"], "DESC", "sorted in descending order", True),
        (["on", "off"], "on", "the lamp on the desk", False),
        (["on", "off"], "on", "turn the lamp on", True),
        (["on", "off"], "on", "turn off the lamp on the desk", False),
        (["first", "economy"], "first", "fly on the first of March", False),
        (["S", "M", "L"], "L", "a large one", True),
        (["C", "F"], "F", "in Fahrenheit", True),
        (["celsius", "fahrenheit"], "celsius", "in °C", True),
        (["en-US", "de-DE"], "de-DE", "say it in German", True),
        (["low", "medium", "high"], "high", "this is high-priority", True),
        (["cancelled", "shipped"], "cancelled", "mark it canceled", True),
        (PROVINCES, 2, "a cleaner in Chiang Mai", True),
        (PROVINCES, 1, "a cleaner in Chiang Mai", False),
    ],
)
def test_choices_match_as_whole_words_and_by_their_labels(choices, value, said, is_supported):
    assert (not asked({"option": value}, said, option=choices)) == is_supported


def test_one_mention_supports_one_of_two_arguments_with_the_same_choices():
    accounts = {"from_account": ["checking", "savings"], "to_account": ["checking", "savings"]}
    proposed = {"from_account": "savings", "to_account": "savings"}
    assert asked(proposed, "move money into savings", **accounts) == {"from_account"}


ORDER = {"order_id": "A-77812"}


@pytest.mark.parametrize(
    ("messages", "is_supported"),
    [
        ([user("cancel it"), assistant("I will cancel A-77812."), user("and be quick")], False),
        ([user("cancel it"), assistant("Do you mean order A-77812?"), user("Yes please")], True),
        ([user("cancel it"), assistant("Do you mean order A-77812?"), user("No")], False),
        ([user("cancel it"), assistant("Do you mean order A-77812?"), user("Yes, and be quick")], True),
        ([user("cancel it"), assistant("Is it A-77812 or A-77813?"), user("yes")], False),
        ([user("cancel it"), assistant("I noted A-77812. Anything else?"), user("yes")], False),
        ([user("cancel it"), *tool_exchange({"customer": "ada"}, {"orders": [{"id": "A-77812"}]})], True),
        ([user("cancel it"), *tool_exchange(ORDER, "Nothing found for A-77812")], False),
        ([user("cancel it"), *tool_exchange({}, "Error: ids look like A-77812")], False),
        ([user("cancel it"), *tool_exchange({}, {"invoice_id": "A-77812"})], False),
        ([{"role": "system", "content": "The open order is A-77812."}, user("cancel it")], True),
        ([{"role": "system", "content": "Orders have ids such as A-77812."}, user("cancel it")], False),
        ([user("cancel A-77812"), assistant("One moment."), user("Sorry, I meant A-77821")], False),
        ([user("cancel A-77812"), assistant("One moment."), user("wait, not A-77812")], False),
        ([user("it is A-77812"), *[assistant("I see."), user("Nice weather.")] * 200], True),
    ],
)
def test_only_the_user_and_tools_are_sources(messages, is_supported):
    assert (not asked(ORDER, messages)) == is_supported


def test_a_bare_answer_belongs_to_the_question_before_it():
    messages = [user("I need a flight"), assistant("What is your destination?"), user("Denver")]
    assert asked({"origin": "Denver", "destination": "Boston"}, messages) == {"origin", "destination"}
    assert asked({"origin": "Boston", "destination": "Denver"}, messages) == {"origin"}


def test_a_tool_that_lists_every_choice_supports_none():
    messages = [user("book it"), *tool_exchange({}, [{"cabin": cabin, "price": 2} for cabin in CABINS])]
    assert asked({"cabin": "business", "seats": 2}, messages, cabin=CABINS) == {"cabin", "seats"}


@pytest.mark.parametrize("is_error", [False, True])
def test_anthropic_blocks(is_error):
    result = {"type": "tool_result", "tool_use_id": "t", "content": [{"type": "text", "text": "order A-77812"}]}
    messages = [
        {"role": "user", "content": [{"type": "image", "source": {}}, {"type": "text", "text": "Ada here"}]},
        {"role": "assistant", "content": [{"type": "tool_use", "id": "t", "name": "find", "input": {"who": "Ada"}}]},
        {"role": "user", "content": [result | {"is_error": is_error}]},
    ]
    assert asked(ORDER | {"name": "Ada"}, messages) == ({"order_id"} if is_error else set())


def test_openai_response_items():
    messages = [
        {"role": "user", "content": [{"type": "input_text", "text": "cancel it"}]},
        {"type": "reasoning", "summary": [{"text": "Perhaps Ada"}]},
        {"type": "function_call", "call_id": "c", "name": "find", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c", "output": '{"order_id": "A-77812"}'},
    ]
    assert asked(ORDER | {"name": "Ada"}, messages) == {"name"}


@pytest.mark.parametrize("prompt", ["Today is 2024-02-21. Be brief.", "Current date: Wednesday, 21 February 2024"])
def test_the_date_in_a_system_prompt_sets_tomorrow_and_supports_nothing(prompt):
    gate, system = wa.Gate(schema(day="string")), {"role": "system", "content": prompt}
    assert isinstance(gate.inquire({"day": "2024-02-22"}, [system, user("tomorrow")]).next(), wa.Commit)
    assert isinstance(gate.inquire({"day": "2024-02-21"}, [system, user("book it")]).next(), wa.Ask)
