"""Detection of reports of danger to a person."""

from voicebot.dialog.frame import ExpectedSlot
from voicebot.dialog.nlu.sentence import Sentence, compile_phrase

_NOT_A_PLACE = (
    r"(?! (?:station|department|dept|academy|headquarters|hq|hall|plaza|museum|club|range|shop"
    r"|clinic|center|centre|entrance|exit|street|st|road|rd|avenue|ave|hill|lane|drive)\b)"
)
_PERSON = r"(?:me|us|him|her|them|someone|somebody|people|passengers|(?:a|an|the|my|another) \S+)"
_NOT_NEGATED = r"(?<!<not> )(?<!<not> an )(?<!<not> a )(?<!<not> the )(?<!\bno )"
_RESPONDER_OR_WEAPON = (
    r"(?:emergency(?! room)|police(?:man|men)?|cops?|ambulance|paramedics?|medic|firefighters?|sos"
    rf"|guns?|gunman|gunshots?|knife|weapon|bomb|explosion|shooter|shooting){_NOT_A_PLACE}"
)
_HELP_REQUEST = (
    r"(?:call|dial|phone|ring|need|get)(?: \S+)?"
    r" (?:911|9 1 1|9 11(?= ?$)|999|112)(?! (?:bus|am|pm))"
    r"|(?:call|send|need) (?:the |a )?(?:fire (?:department|brigade|truck|engine)|doctor(?!s))"
    r"|(?:need|needs|get|send) (?:urgent|medical) (?:help|attention|assistance)"
    r"|(?:call|send) (?:for )?help|(?:someone|somebody) (?:please )?help|save me"
)
_FIRE = (
    rf"(?:on|a|caught|catching|^) ?fire{_NOT_A_PLACE}|(?:is|are) burning"
    r"|smell gas|(?<!\bi )(?<!to )smoke"
)
_MEDICAL_CONDITION = (
    r"heart attack|cardiac arrest|(?:having|had|has) an? (?:stroke|fit|allergic reaction)|seizures?"
    r"|(?:asthma|panic) attack|chest (?:pains?|hurts)|pains? in (?:my|his|her) chest|overdos\w+"
    r"|(?:cant|cannot|can <not>|can barely|couldnt|<not>"
    r"|stopped|trouble|difficulty|hard to|unable to) breath\w*"
    r"|choking|drowning|bleeding|unconscious|unresponsive|collaps(?:ed?|ing)|fainted|passed out"
    r"|(?:wont|<not>) (?:wake|waking) up|<not> responding|no pulse"
    r"|(?:in|into) labou?r|water (?:just )?broke"
)
_INJURY = (
    r"(?:is|am|im|hes|shes|are|were|theyre|someones|somebodys|got|been|was|badly|seriously)"
    r" (?:hurt|injured|wounded|shot|dying(?! (?:for|to)\b)|trapped"
    r"|attacked|followed|threatened|harassed|beaten)"
)
_VIOLENCE = (
    r"stabbed|stabbing|robbed|mugged|assault\w*|raped?|kidnap\w+|abduct\w+|molest\w+"
    r"|(?:threaten|attack|chas|stalk|harass|hurt|hitt|beat|robb|mugg|punch|grabb|grop)(?:ing|ed)"
    rf"(?: up)? {_PERSON}"
    r"|following (?:me|us)|threatening to|hit me"
    r"|(?:kill|hurt|harm|stab|shoot) (?:me|us|myself|himself|herself|someone|somebody)"
)
_SELF_HARM = r"suicid\w+|(?:want to|wanna|going to|gonna) die|end my (?:own )?life"
_ACCIDENT = (
    r"(?:hit|struck|knocked down|run over) by|(?:got|been|was) run over|crashed"
    r"|(?<!heard there )(?<!heard )(?:been|was|had|theres|is|in|saw) an? (?:\S+ )?"
    r"(?:accident|crash|collision|fight)"
    r"|(?:fell|fallen|jumped|lying|is|someones) (?:on|onto|on to) the tracks?|cant get up"
)
_DANGER = (
    r"in danger|(?:dont|do <not>|<not>) feel safe|feel unsafe|(?:scared|afraid|fear) for my life"
    r"|(?:child|kid|son|daughter|baby) (?:is|has gone|went) missing"
)
_EMERGENCY = compile_phrase(
    f"{_NOT_NEGATED}(?:{_RESPONDER_OR_WEAPON}|{_HELP_REQUEST}|{_FIRE}|{_MEDICAL_CONDITION}"
    f"|{_INJURY}|{_VIOLENCE}|{_SELF_HARM}|{_ACCIDENT}|{_DANGER})"
)
_EMERGENCY_NUMBER = compile_phrase(r"^(?:911|9 1 1)$")


def detect_emergency(sentence: Sentence, expected_slot: ExpectedSlot) -> bool:
    """Return whether the sentence reports an emergency. "The police station" is only a place."""
    is_number = expected_slot not in ("time", "route") and _EMERGENCY_NUMBER.search(sentence.text)
    return bool(is_number or _EMERGENCY.search(sentence.text))
