"""Intents that every domain has: yes, no, help, repeat and other commands."""

from collections.abc import Mapping

from voicebot.dialog.frame import ExpectedSlot, Intent
from voicebot.dialog.nlu.closings import GOODBYE_PATTERN, THANKS_PATTERN, tag_declines
from voicebot.dialog.nlu.remarks import tag_acknowledgements
from voicebot.dialog.nlu.sentence import Sentence, compile_phrase

_SHORT_DURATION = (
    r"(?:(?:a|1|\d+|a few|a couple(?: of)?|half a) (?:quick |little )?"
    r"(?:2nd|seconds|secs?|moments?|minutes?|mins?|bit|tick))"
)
_HOLD_VERB = (
    r"(?:hold|hang) on|hold (?:up|it)"
    r"|(?:^|(?<=please )|(?<=you )|(?<=just )|(?<=oh )|(?<=ok )|(?<=okay )|(?<=no )|(?<=wait ))"
    r"(?:wait|hold)(?! (?:for|at|until|till|time)\b)"
    r"|bear with me|stand by|hang tight|hold the (?:line|phone)"
)
_HOLD_REQUEST = (
    rf"(?:(?:can|could|would|will) you )?(?:please |just )*(?:{_HOLD_VERB})"
    rf"(?: (?:for |just )*{_SHORT_DURATION})?"
)
_TIME_REQUEST = (
    rf"(?:(?:can|could) you )?(?:(?:just )?(?:give me|gimme)|i need|just) {_SHORT_DURATION}"
    r"|^(?:(?:oh|ok|okay|sorry) )*"
    r"(?:(?:a|1) (?:2nd|sec|moment|minute|min)|\d+ (?:seconds|secs))(?= please$|$| let| i\b| im\b)"
)
_BUSY_STATEMENT = (
    r"(?:let me|lemme|lets|i (?:need|have) to|i gotta|ill) (?:just )?(?:see|think|check|look)"
    r"(?: (?:about (?:it|that)|(?:it|that) up|here|my (?:calendar|schedule|diary|phone)))?"
    r"(?=$| (?!if|for|at|when|what|the|a|about)\b)"
    r"|(?:let me|lemme|i need to) (?:get|grab|find) (?:a|my) (?:pen|pencil|glasses|calendar)"
    r"|(?:im|i am) (?:still )?(?:thinking|checking|looking)$|(?:ill )?be right back"
)
_STOP_REQUEST = r"^(?:please )?(?:stop|pause)(?: (?:talking|please))?$"

COMMAND_PATTERNS: dict[str, str] = {
    Intent.DONT_KNOW: (
        r"(?:i )?(?:really )?(?:dont|do <not>)"
        r" (?:know(?! what (?:you|youre|to)\b)|care|mind(?! the \S| taking)|remember)"
        r"|(?:i )?dunno"
        r"|(?:have )?no (?:idea|clue|preference)|(?:doesnt|does <not>|dont) matter|unsure"
        r"|<not> (?:for |really |quite |to )?(?:sure|certain)"
    ),
    Intent.GOODBYE: GOODBYE_PATTERN,
    Intent.THANKS: THANKS_PATTERN,
    Intent.START_OVER: (
        r"(?:start|begin)(?: all| it)? (?:over(?: again)?|again|afresh|from scratch)|restart|reset"
        r"|(?:start )?(?:a |the )?(?:new|another|different)"
        r" (?:[ie]nquiry|query|trip|search|request)"
        r"|next query|start (?:a|the) (?:new|query)|start new$"
        r"|from the (?:beginning|start|top)|cancel|never ?mind"
    ),
    Intent.GO_BACK: (
        r"go back(?! (?:to|from) )|^back$|back up|undo|scratch that|(?:previous|last) question"
    ),
    Intent.REPEAT: (
        r"repeat|say (?:\S+ ){0,3}again|say (?:it|that)(?= <slower>)|come again|pardon|1 more time"
        r"|once more"
        r"|^again(?: please)?$|what (?:was that|did you (?:just )?say)"
        r"|^(?:(?:im )?sorry|(?:sorry |wait )?what|huh|excuse me)$|whats that$"
        r"|(?:didnt|did <not>|cant|cannot|couldnt) (?:hear|catch(?! \w+ (?:1|bus))|get that)"
    ),
    Intent.OPERATOR: (
        r"operator|representative|agent|customer service|(?:real|live|actual) (?:person|human)"
        r"|(?:talk|speak) (?:to|with) (?:an? )?(?:person|human|someone|somebody)|(?:^|a )human$"
    ),
    Intent.HELP: (
        r"help(?! me (?:get|find|go)| \w+ing\b)|what (?:can|do|should) (?:i|you) (?:say|do)"
        r"|instructions|how does (?:this|it) work|(?:my|the) options|^options$"
        r"|i dont understand|im confused|i dont know what (?:you mean|to (?:say|do))"
    ),
    Intent.WAIT: f"{_HOLD_REQUEST}|{_TIME_REQUEST}|{_BUSY_STATEMENT}|{_STOP_REQUEST}",
    Intent.HELLO: (
        r"hello|hi|hiya|^morning(?= (?:next|when|whens|i|can)\b)|^hey$|howdy"
        r"|good (?:morning|afternoon|evening)|(?:you|anyone|anybody) there"
        r"|(?:im|i am) (?:back(?= |$)(?! (?:at|in))|ready$|(?:still )?here$)|sorry about that"
    ),
    Intent.NO: (
        r"(?<!is )(?<!theres )(?<!have )(?<!got )(?<!aint )no(?! (?:problem|worries|1$))|nope|nah"
        r"|negative|(?<!nothing )wrong|incorrect|nuh"
        r"|(?:neither(?: 1)?|none)(?: of (?:those|them|these))?"
        r"|(?:absolutely|definitely|certainly) <not>"
        r"|<not> (?:quite |at all )?(?:right|correct|it|that|really|exactly|quite|true|what i \S+)"
        r"|(?:i )?dont think so|^(?:(?:its|it is|it|thats|that is) )?<not>$|^know$"
    ),
    Intent.YES: (
        r"yes|yeah|yea|yep|yup|ya|yah|aye|correct|exactly|affirmative|absolutely|definitely"
        r"|(?<!you )sure|of course|i (?:think|guess|believe) so|sounds (?:good|right|great)"
        r"|(?:thats|that is|youre|it is) (?:right|it|fine|good|the 1)|you got it"
        r"|^(?:(?:all )?right|alright|perfect|fine|please do)(?! (?:now|away|<thanks>))"
    ),
}
_SHORT_ANSWER_CLAUSE = compile_phrase(  # "yes, it is"
    r"(?:(?<=<yes> )|(?<=<no> ))(?:it|its|that|thats|i|im)"
    r" (?:(?:is|was|am|do|did|would)(?: <not>)?|<not>)$"
)
_AGREEMENT = compile_phrase(
    r"^(?:ok|okay|good|great|perfect|fine|(?:al|all )?right|it is|i do|i am)"
    r"(?: please)?(?=$| <thanks>)"
    r"|go ahead|works for me"
    r"|^(?:ok |okay )?(?:thats|that|sounds|looks)(?: (?:is|sounds|will|all|about))?"
    r" (?:works?|good|great|perfect|fine|right|ok|okay)"
)


class IntentExtractor:
    def __init__(self, patterns: Mapping[str, str]) -> None:
        """Compile `patterns`. They apply in order, and none can match words already tagged."""
        self._patterns = {
            intent: compile_phrase(f"(?<!dont )(?<!<not> )(?:{pattern})")
            for intent, pattern in patterns.items()
        }
        self._intents_by_tag = {f"<{intent}>": intent for intent in patterns}

    def extract_intents(self, sentence: Sentence, expected_slot: ExpectedSlot) -> list[str]:
        """Return the intents in sentence order. Of a yes and a no, only the later is kept."""
        if expected_slot is None:
            tag_declines(sentence)
        if expected_slot != "confirm":
            tag_acknowledgements(sentence)
        for intent, pattern in self._patterns.items():
            sentence.tag_matches(pattern, f"<{intent}>")
        sentence.tag_matches(_SHORT_ANSWER_CLAUSE, "<echo>")
        if expected_slot == "confirm":
            sentence.tag_matches(_AGREEMENT, f"<{Intent.YES}>")
        tags = self._intents_by_tag
        intents = [tags[word] for word in sentence.words if word in tags]
        answers = [intent for intent in intents if intent in (Intent.YES, Intent.NO)]
        superseded = set(answers) - set(answers[-1:])
        return [intent for intent in dict.fromkeys(intents) if intent not in superseded]
