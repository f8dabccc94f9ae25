"""Tagging of the context around a request that cannot change the trip: "I'm new in town".

The patterns are a whitelist. Any other clause stays unexplained, since it may name a day or a need.
"""

from voicebot.dialog.nlu.sentence import Sentence, compile_phrase
from voicebot.dialog.nlu.vocabulary import APPOINTMENT_PATTERN, WEEKDAYS
from voicebot.domains.bus.nlu.vocabulary import COMMON_WORDS

_I_AM = (
    r"(?:im|i am|were|we are)"
    r"(?: (?:just|really|totally|a bit|a little|kind of|already|still|currently|now))*"
)
_I_HAVE = r"(?:(?:(?:i|we|ive|weve) )?(?:have got|have|has|got)|ive|theres)"
PERSON_PATTERN = (
    r"(?:(?:my|our|an?|some|the) (?:old |best |little )?"
    r"(?:friends?|mom|mum|mother|dad|father|parents|wife|husband|partner|(?:girl|boy)friend|son"
    r"|daughter|kids?|child|children|brother|sister|grand(?:ma|pa|mother|father|kids|son|daughter)"
    r"|aunt|uncle|cousin|family|boss|client|colleagues?|coworkers?|doctor|dentist|buddy|roommate)"
    r"|family|friends|someone|somebody)"
)
_ACTIVITY = (
    r"(?:work|school|class|dinner|lunch|breakfast|brunch|coffee|drinks|church|shopping|practice"
    r"|(?:the|my) (?:office|gym|job|house|apartment|place|hotel)|an? (?:party|event|date))"
)
# An event's attributes, as in "the Red Sox game", are any words that have no other meaning.
_ATTRIBUTE = (
    rf"(?:(?!(?:{'|'.join(sorted(COMMON_WORDS - {'job', 'work'}))}"
    rf"|{'|'.join(WEEKDAYS)}|tomorrows?|todays?|tonights?|morning|afternoon|evening|night|noon"
    r"|pm)s? )"
    r"[a-z]+ )"
)
_EVENT = (
    rf"(?<!after )(?:(?:an?|the|my|our) {_ATTRIBUTE}{{0,2}}(?:{APPOINTMENT_PATTERN}|audition"
    r"|(?:doctors?) visit)"
    r"|an? (?:show|movie|play|party)|jury duty|(?:dinner|lunch) plans)"
)
_BEFORE_PLACE = r"(?= (?:at|in|near) (?!\d+(?!\S)|noon|the (?:morning|afternoon|evening)))"
_CLAUSE_END = (
    r"(?=$| (?:at|in|on|by|from|to|and|so|but|now|i|im|can|could|how|what|whats|when|please"
    r"|tomorrow|today|tonight|this|leaving|starting|coming|<\w+>)(?!\S))"
)
_MEET = r"(?:meet|see|visit|pick|dropp?)(?:ing)?(?: up| off)?(?: with)?"

# Each phrase is replaced with words that the rules for places and times know.
_PARAPHRASE_RULES = [
    (
        rf"(?:{_I_AM} done with|(?:i|we) (?:get off(?: of)?|get out of|finish))"
        rf" {_ACTIVITY}(?= (?:at|around)\b)",
        "leave",
    ),
    (rf"{_I_AM} (?:done|finished)(?= at\b)", "leave"),
    (r"be (?:at (?:work|school)|(?:back )?home)(?= (?:at|by|in)\b)", "arrive"),
    (
        r"(?:(?<=get )|(?<=go )|(?<=going )|(?<=heading )|(?<=ride )|(?<=way )|(?<=back ))home(?="
        r" (?:to|from)\b)",
        "",
    ),
    (
        rf"(?:{_I_AM} (?:staying|sitting|stuck|stranded|located|parked|over|down|out|up|right"
        rf"|downtown|at {_ACTIVITY}|at home)"
        r"|(?:(?:i|we) )?just (?:landed|arrived|got"
        r" (?:in|off(?: (?:a|the|my) (?:bus|plane|flight))?))"
        rf"|(?:(?:i|we) )?just (?:finished|had) {_ACTIVITY}|(?:my|our) (?:hotel|house|apartment) is"
        rf"|(?:leaving|from) (?:{_ACTIVITY}|home)|originating|pick ?up)"
        r" (?:at|in|near|by)(?! \d+(?!\S)| noon)"
        rf"|(?:{_I_AM}(?: standing| waiting| right)*|i live)"
        r" (?:outside(?: of)?|next to|close to|in front of|by)"
        r"(?! myself)|(?:(?:i|we) )?just (?:came|got) out of"
        r"|(?:the |my )?(?:closest|nearest) (?:bus )?(?:stop|station)(?: to me)? is"
        r"|starting point(?! is| to| should)",
        "from",
    ),
    (
        rf"(?:(?:{PERSON_PATTERN} )?{_I_HAVE} (?:tickets (?:to|for) )?|(?:to make|for) )?{_EVENT}"
        rf"(?! (?:ends|finishes))|{PERSON_PATTERN} has practice"
        rf"|(?:{_I_AM} |(?:need |have |want )?to )(?:{_MEET} {PERSON_PATTERN}(?: up| off)?)"
        rf"(?: for {_ACTIVITY})?{_BEFORE_PLACE}|i start (?:work|school)",
        "meeting",
    ),
    (
        rf"(?:(?:to|go|going) {_ACTIVITY}|(?:i|and) work|my (?:office|job) is|drop (?:\S+ )?off"
        r"|ending)"
        r" (?:at|in|near)(?! \d+(?!\S)| noon| the (?:morning|afternoon|evening))"
        r"|end(?:ing)? point(?: is)?"
        rf"|(?:with|for|to catch|{_I_HAVE}) (?:a|my|our) flight (?:out of|leaving from)",
        "to",
    ),
]
_PARAPHRASE_PATTERNS = [(compile_phrase(pattern), word) for pattern, word in _PARAPHRASE_RULES]
_CONTEXT = compile_phrase(
    # The purpose of the trip.
    rf"for (?:{_ACTIVITY}|the day|(?:a|my|our) flight){_CLAUSE_END}",
    rf"(?:{_I_AM}|to|and) {_MEET} {PERSON_PATTERN}(?: up| off)?(?: for {_ACTIVITY})?",
    rf"(?:to (?:catch|make)|{_I_HAVE}) (?:a|my|our) (?:flight|plane)(?: to catch)?"
    r"(?! (?:at|is|leaves)\b)",
    r"to make(?= (?:an?|my|our|the) \d)",
    r"to do some \w+ing|(?<=get )(?:across town|out)(?= (?:to|from)\b)|after (?:work|school)"
    r"(?! on)",
    r"(?:(?<=get )|(?<=go )|(?<=going )|(?<=heading )|(?<=ride )|(?<=be ))"
    r"(?:up|down)town(?= (?:to|at) \D)",
    # The caller's situation.
    rf"{_I_AM} (?:new (?:here|in town|to (?:the )?(?:city|area|town))|(?:a )?"
    r"(?:tourist|visitor|student)s?"
    r"|(?:visiting )?from out of town|(?:in town|here|visiting) for (?:the day|a few days)"
    rf"|(?:running )?late(?: for {_ACTIVITY})?|in a (?:hurry|rush)|lost|sightseeing|disabled"
    rf"|<not> from (?:around )?here|[2-9] (?:people|adults))",
    r"(?:its|this is) my 1st time(?: here| in town| calling| riding)?|(?:i|we) just moved here",
    r"(?:my|our|the) car (?:broke down|died|is in the shop|wont start)|i dont (?:have a car|drive)",
    rf"(?:(?:i|we) )?just (?:got (?:off|out of|done with)|finished|left) {_ACTIVITY}",
    r"(?:i|we) dont know (?:the (?:city|area|system)|my way around)(?: (?:very )?well| at all)?",
    r"(?:its|it is) (?:really |so )?(?:raining|snowing|pouring|freezing|cold|hot)"
    r"(?: out(?:side)?| now)*",
    rf"{PERSON_PATTERN} (?:needs|wants|has|is trying|would like)(?= to (?:go|get|be|travel)\b)",
    rf"(?:me and|with|tak(?:e|ing)) {PERSON_PATTERN}(?! (?:at|in)\b)|{PERSON_PATTERN} and(?= i\b)",
    r"how are you(?: doing)?(?: today)?|(?<=hi )there|(?<=hello )there|my name is [a-z]+",
    # Other words for a request.
    r"(?:public|mass) (?:transport(?:ation)?|transit)|directions|navigate"
    r"|(?:^|(?<=need )|(?<=for )|(?<=want )|(?<=like ))transport(?:ation)?"
    r"|details|routing|commut(?:e|ing)|suggest|recommend|advise|provide|request(?:ing)?",
    r"(?:fastest|quickest|easiest|simplest|shortest)"
    r"(?= (?:way|route|trip|option|connection|bus)\b)",
    r"(?:need|want|use) (?:some |your |a little )?help(?= (?:to|\w+ing)\b)|help me out",
    r"(?:got|must|supposed)(?= (?:to )?(?:be|go|get|run|leave|arrive|catch)\b)(?<!was supposed)",
    r"(?:something|anything|a lift|all the way|(?:point|map) me(?: a route)?)(?= (?:from|to)\b)",
    r"real quick|(?:someone|somebody|anyone)(?= tell me)|(?:(?<=would )|(?<=does ))1(?= get)",
)


def tag_context(sentence: Sentence) -> None:
    """Reduce the clauses that introduce a place or a time to known words, and tag harmless ones."""
    for pattern, word in _PARAPHRASE_PATTERNS:
        sentence.tag_matches(pattern, word)
    sentence.tag_matches(_CONTEXT, "<context>")
