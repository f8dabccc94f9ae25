"""Common words, which are not part of a proper name unless the domain defines that name."""

from voicebot.dialog.nlu.sentence import compile_phrase


def parse_word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# The words of the carrier phrase around slot values: "I'd like to catch a bus from ... please".
CARRIER_WORDS = parse_word_set("""
    a able about actually after ahead along alright am an and any anywhere approximately are around
    arrival arrive arrives arriving assist assistance at availability available back basically be
    because before between board boarding book bound bus buses busses but buy by can catch catching
    certainly change check checking christ come comes coming connection connections considering
    corner could currently dammit damn damnit depart departing departs departure destination do does
    due during eventually expect figure find finding for from fucking get gets getting give go god
    goddamn goes going gonna gotta half have head headed heading help here hey hopefully hoping how
    i id ideally if ill im in inbound info information instead intend interested intersection into
    is it itinerary itll its ive jesus journey just kindly know leave leaves leaving let lets like
    likely live located location look looking maam make may maybe me mean meant my near need needs
    next now of off oh ok okay on option options or origin out outbound over passing past perhaps
    pick plan planning plans please pop possible possibly prefer preferably preferred probably
    quarter rather reach really reckon reserve ride right roughly route routes run running runs said
    say schedule scheduled schedules scheduling search searching see setting shall should show
    simply sir so sometime somewhere sorry start starting stop suppose take taking tell than that
    thatll thats the then there think time times timetable to toward towards transit travel
    traveling travelling travels trip try trying up us use via visit visiting wait waiting wanna
    want wanted was way we wed well were weve what whats when whens where wheres which will wish
    with wonder wondered wondering would yeah you
""")

# Words that indicate an out-of-domain utterance.
OUT_OF_DOMAIN_WORDS = parse_word_set("""
    again ago aint all almost already also always angry annoyed annoying another answer anybody
    anymore anyone anything anyway arent as ask asked asking ass asshole away awesome awful bad
    bastard been being believe best better bit bitch blah both broken bullshit call called calling
    came cannot cant care cause cold computer cool couldnt crap crazy cunt day did didnt different
    doesnt doing done dont down dude dumb each early either else enough even ever every everybody
    everything excellent fare fares fast feel few fine forever forget forgot frustrated frustrating
    fuck fucked fucker fun funny garbage gave gone good gosh got great guess guy guys had happened
    happening happy hard has hasnt hate havent having he hear heard hearing hell helpful her hes him
    his hold honestly hope hopeless horrible hot huh human hungry hurry idea idiot isnt job joke
    keep keeps kidding kind knew late later least less listen listening long lost louder love lovely
    machine mad made makes making man many matter might mind mine minute minutes miss missed mistake
    mom moment money more moron most much music must myself name never nice no nobody nonsense not
    nothing number once only other our own pay people perfect person phone pizza play pointless
    pretty problem put question quick quickly quite rain raining ready ridiculous robot rubbish sad
    same saying says seems sense seriously service she shes shit shut sick since sing slow slower
    slowly some somebody someone something song sound sounds speak speaking stay still stuff stupid
    such suck sucks supposed sure system takes talk talking telling terrible test testing their them
    theres these they theyre thing things thinking this those though thought through ticket tickets
    tired told too took tried trouble ugh unbelievable understand understanding understood until
    upset useless very wasnt waste wasting weather went whatever while who whole whos why without
    wonderful wont word words work working worse worst wouldnt wow wrong yall yet your youre yours
    yourself youve
""")

FILLER = compile_phrase(r"u+h+m*|u+m+|a+h+m*|e+r+m*|e+h+|h+m+|m{2,}|oh{2,}|you know$")
SELF_CORRECTION = compile_phrase(r"<no>|<not>|mean|meant|sorry|actually|rather|make|instead")

# Events whose start time is an arrival deadline.
APPOINTMENT_PATTERN = (
    "(?:appointment|meeting|interview|exam|class|concert|shift|game|lecture|reservation|conference"
    "|wedding|funeral|checkup|rehearsal|recital)"
)
COUNTS_BY_WORD = {"a": 1, "an": 1, "a couple": 2, "a couple of": 2}
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
