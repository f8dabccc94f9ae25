"""Word lists and patterns that are specific to bus requests."""

from voicebot.dialog.nlu.sentence import compile_phrase
from voicebot.dialog.nlu.vocabulary import CARRIER_WORDS, OUT_OF_DOMAIN_WORDS, parse_word_set

COMMON_WORDS = CARRIER_WORDS | OUT_OF_DOMAIN_WORDS
# The out-of-domain words that cannot change a request, so never count as unexplained.
NEUTRAL_WORDS = parse_word_set("""
    again already also anyway as asking awesome best called calling cool down excellent fine good
    great guess hope love lovely mind myself nice our perfect pretty quick quickly quite ready
    saying some still sure theres thinking this though told very wonderful your
""")
# In a question these are not names, although a city may have a stop called Transfer or Bike.
QUESTION_WORDS = parse_word_set("""
    access accessible alert alerts bicycle bicycles bike bikes card cash charge closed closures
    construction cost costs delay delayed delays departures detour detours direct direction distance
    duration elevator elevators escalator far free frequency frequent front gate holiday holidays
    last lift line lines miles often open operate pass platform price rack ramp routes senior serve
    serves side sign stairs station stations stops switch track transfer transfers walk walking
    wheelchair
""")
EVENT_END_PATTERN = (
    r"(?:ends?|finish(?:es|ed)?|done|(?:lets?|gets?|getting|clock) out|wraps? up|is over"
    r"|(?<!up )(?:till?|until))"
)
FIRST_OR_LAST_BUS = compile_phrase(
    r"(?:1st|earliest|(?P<last>last|latest|final|how late))"
    r"(?= (?:bus|1|trip|<route>|<day>)|(?<=late) can (?:i|we)|(?<=latest) (?:i|we) can)"
    r"(?: (?:bus|1|trip))?(?! available)",
    r"1st thing",
)
