"""Detection of phrases with no task content: acknowledgements, interjections, complaints."""

from voicebot.dialog.nlu.sentence import Sentence, compile_phrase

_DEGREE = "(?:(?:very|really|pretty|so|just|totally|perfectly|quite|all) )?"
_PRAISE = (
    "(?:good|great|fine|perfect|excellent|awesome|wonderful|fantastic|brilliant|lovely|nice|cool"
    "|super|terrific|amazing|helpful|useful|handy|easy|clear|reasonable|convenient|quick"
    "|ok|okay|alright)"
)
_AGREEING_PHRASES = (
    r"(?:(?:that|this|it) )?(?:all )?(?:makes|made) (?:(?:perfect|total|good|more|a lot of) )?sense"
    rf"|(?:(?:that|this|it) )?(?:sounds?|seems|looks) (?:{_DEGREE}{_PRAISE}|like a (?:good )?plan)"
    r"(?: enough)?(?: to me)?"
    rf"|(?:thats|thatll be|thatd be|(?:that|this) (?:is|was|will be|would be|should be))"
    rf" (?:{_DEGREE}{_PRAISE}|all right|no problem|not (?:to |too |so )?bad)"
    r"(?: (?:for|with|by) (?:me|us))?(?: for (?:now|today))?"
    r"|(?:(?:that|this|it)(?: (?:should|will|would|could))?|thatll|thatd) works?"
    r"(?: (?:well|fine|great|perfectly))?(?: for (?:me|us))?|works for (?:me|us)"
    r"|(?:that )?suits me(?: fine)?|fine (?:by|with) me|i can (?:do|make) that|ill take (?:it|that)"
    r"|(?:i |ive )?got (?:it|that|you|ya)|gotcha|i get it|fair enough"
    r"|good enough|good deal|not (?:too |so )?bad|no (?:problem|worries)"
    r"|roger that|copy that|will do|sure thing|very well"
)
_NEUTRAL_PHRASES = (
    r"i see|i understand|i (?:follow|hear) you|(?:i am|im) (?:with you|listening|following)"
    r"|(?:thats )?(?:good|nice|useful) to know|(?:thats )?interesting|that helps(?: a lot)?"
)
_AGREEING = compile_phrase(
    rf"{_AGREEING_PHRASES}|{_DEGREE}{_PRAISE}|(?:all )?right|sweet|understood|noted|okey dokey"
    r"|m++ ?h++m+|u[hm]+ ?hu[hm]+|aha"
)
_NEUTRAL = compile_phrase(rf"{_NEUTRAL_PHRASES}|wow")
_PADDING = compile_phrase(r"(?:oh|ah|u+[hm]+|h+m+|well|so|and)(?!$)|then|yes|yeah|yep|yup|sure")
_TRAILING_ACKNOWLEDGEMENT = compile_phrase(
    rf"(?<!\bis )(?<!\bdoes )(?:{_AGREEING_PHRASES}|{_NEUTRAL_PHRASES})$"
)
_LEADING_ACKNOWLEDGEMENT = compile_phrase(
    rf"(?<!\bis )(?<!\bdoes )(?:{_AGREEING_PHRASES}|{_NEUTRAL_PHRASES})"
    r"(?= (?:thanks?|cheers|bye|goodbye|take|have|see|and|but|so|now"
    r"|what|whats|when|whens|how|is|can|i|im|thats?)\b)"
)

_DEITY = "(?:gods?|gosh|goodness|heavens?|lord|christs?|jesus)"
_INSULT = (
    "(?:idiots?|morons?|dummy|fool|jerk|bastard|bitch|ass ?hole|dumb ?ass|jack ?ass|fucker"
    "|fuck ?head|mother ?fucker|son of a bitch|piece of (?:junk|shit|crap|garbage))"
)
_PEJORATIVE = (
    "(?:ridiculous|useless|stupid|dumb|annoying|frustrating|terrible|awful|horrible|hopeless"
    "|pointless|crazy|absurd|insane|unbelievable|pathetic|nonsense|rubbish|garbage|crap|bull ?shit"
    "|a (?:joke|nightmare|mess|pain|waste of (?:my )?time))"
)
_INTENSIFIER = compile_phrase(
    r"(?:mother ?)?fuckin[g]?|freakin[g]?|frickin[g]?|friggin[g]?|bloody(?= \S)"
)
_SYSTEM_NOUN = "(?: (?:thing|system|machine|bot|service))?"
_EXASPERATION = (
    r"for (?:the )?\S+ sakes?|for (?:the )?love of (?:all that is holy|\S+)|for crying out loud"
    r"|for the (?:last|\d+(?:st|nd|rd|th)|umpteenth|millionth) time"
)
_EXCLAMATION = (
    rf"(?:my|dear|good|sweet|honest to|thank) (?:{_DEITY}|grief|gracious)(?: (?:gracious|me))?"
    r"|(?<=oh )"
    r"(?:my (?:word|days)|dear|boy|brother|man|no(?= \S)(?! (?:that|thank|i\b|im\b))|please)"
    r"|good(?:ness)? gracious(?: me)?|goodness(?: me)?|heavens(?: above| to betsy)?|dear me"
    r"|(?:lord|god) (?:have mercy|help me|almighty)|mercy me|jesus(?: h)?(?: christ)?|christ"
    r"|holy (?:cow|moly|moley|smokes?|crap|shit|mackerel)|(?:jeez|geez)(?: louise)?|gee whiz"
)
_EXPLETIVE = (
    r"(?:god ?)?dam[nm](?: ?it)?|(?:darn|dang)(?: it)?|(?:bloody )?hell(?! (?:yes|yeah))"
    r"|gosh|golly|god|omg|ugh+|a+r+g+h*|sheesh|yikes|blimey|crikey|oops|whoops|phew|shoot|oy vey"
    r"|(?:what|why) (?:the|on|in the) (?:hell|heck|fuck|earth|world)$"
    r"|(?:(?<=where )|(?<=when )|(?<=how )|(?<=what ))(?:the (?:hell|heck|fuck)|on earth)"
    r"|(?:fuck|screw)(?: (?:you|this|it|off))?|shit|crap|shut up"
)
_DISBELIEF = (
    r"(?:come on(?! (?:\S+day|time|the)\b)|cmon)(?: man| now(?= \S))?|great scott"
    r"|give me a break|here we go again|not again|seriously|honestly|finally|unbelievable"
    r"|(?:are you|you are|youre|(?:you|youve|you have)(?: got to| gotta| must) be)"
    r" (?:kidding|joking|serious|deaf)(?: me)?"
    r"|i cant believe (?:this|it)"
)
_CRITICISM = (
    rf"(?:this|that|it|you){_SYSTEM_NOUN} (?:sucks?|stinks?)"
    rf"|(?:(?:this|that|it){_SYSTEM_NOUN} is|you are|youre|thats|its)"
    rf" (?:(?:so|really|just|absolutely|completely|getting|such) )*{_PEJORATIVE}"
    rf"|(?:you |youre an? )?(?:(?:stupid|dumb|useless) )*{_INSULT}|ridiculous"
    r"|(?:you )?(?:stupid|dumb|useless)(?: (?:thing|system|machine|bot|computer|robot))?"
)
_FRUSTRATION = (
    r"(?:youre|you are) not listening(?: to me)?|listen(?: to me)?|pay attention"
    r"|why is this so (?:hard|difficult)"
    r"|how many times(?: do i have to (?:say (?:it|this)|tell you))?$"
    r"|(?:i am|im) (?:so |really |getting )*(?:annoyed|frustrated|angry|fed up|tired of this)"
)
_COMPLAINT = compile_phrase(
    "(?:oh )?"
    f"(?:{_EXASPERATION}|{_EXCLAMATION}|{_EXPLETIVE}|{_DISBELIEF}|{_CRITICISM}|{_FRUSTRATION})"
)

_DISCOURSE_MARKER = compile_phrase(
    r"believe it or <not>|to be (?:honest|fair|clear)|to tell (?:you )?the truth"
    r"|in (?:any|that) case|anyhow|by the way"
    r"|(?:as a matter of|in) fact|for what its worth|long story short"
    r"|(?:i have )?(?:a |1 )?(?:quick )?question(?= \S)(?<!last question)(?<!previous question)"
    r"|sorry to (?:bother|trouble) you|you know what(?! (?:time|bus|is|the)\b)|guess what"
    r"|(?:excuse|pardon) me(?= \S)"
    r"|if (?:you (?:dont mind|can|could|would|have it)|thats (?:ok|okay))"
    r"|if (?:its|it is) <not> too much trouble|my (?:mistake|bad)|silly me|on 2nd thoughts?"
    r"|would you be so kind as to|any chance(?: of)?|hook me up with|(?:i )?hope youre well"
    r"|my (?:husband|wife|partner|friend|son|daughter|family) and(?= i\b)|from what i remember"
    r"|if (?:its|it is|thats|at all) (?:possible|available)|(?:once|yet) again(?= \S)"
)


def classify_acknowledgement(text: str) -> bool | None:
    """Return whether `text` expresses agreement, or None unless all of it is an acknowledgement."""
    remainder, agreeing_count = _AGREEING.subn("<ack>", _NEUTRAL.sub("<ack>", text))
    if set(_PADDING.sub("", remainder).split()) != {"<ack>"}:
        return None
    return agreeing_count > 0


def tag_acknowledgements(sentence: Sentence) -> None:
    """Tag the acknowledgement clauses of a longer sentence: "that works, thanks"."""
    sentence.tag_matches(_LEADING_ACKNOWLEDGEMENT, "<ack>")
    sentence.tag_matches(_TRAILING_ACKNOWLEDGEMENT, "<ack>")


def remove_remarks(sentence: Sentence) -> bool:
    """Remove discourse markers, interjections and complaints. Return whether it had a complaint."""
    sentence.tag_matches(_DISCOURSE_MARKER, "")
    token_count = len(sentence.tokens)
    sentence.tag_matches(_INTENSIFIER, "")
    sentence.tag_matches(_COMPLAINT, "")
    return len(sentence.tokens) < token_count
