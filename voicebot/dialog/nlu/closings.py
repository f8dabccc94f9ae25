"""Closing phrases, and detection of utterances that are only a closing."""

from voicebot.dialog.nlu.sentence import Sentence, compile_phrase
from voicebot.dialog.nlu.vocabulary import OUT_OF_DOMAIN_WORDS

_AUXILIARY = (
    r"(?: (?:is|was|will|would|should|ought to|gonna|going to|be|been|has|probably|about|just|all"
    r"|really|pretty much|basically|definitely|actually))"
)
_SUBJECT = r"(?<!\bis )(?<!\bwas )(?:thats|thatll|thatd|that|this|itll|its|it)"
_FIRST_PERSON_NEED = (
    r"(?:that )?(?:i|we|ill|id|im|ive)(?: (?:really|just|was|am|will|would|gonna|going to|be))*"
    r" (?:need|needed|needing|want|wanted|have|had|got|require|(?:called|calling|looking) for)"
)
# The optional continuations of "that's all".
_COMPLEMENT = (
    r"(?: (?:(?:to )?(?:help|assistance) with|there is|from you"
    r"|(?:the |of the )?(?:help|info|information|questions?|assistance)"
    rf"|{_FIRST_PERSON_NEED}|to (?:know|do|ask)|(?:for|from) (?:me|us)"
    r"|(?:for )?(?:today|tonight|(?:right )?now|this (?:morning|afternoon|evening))"
    r"|(?:for|at) (?:the (?:day|moment|time being)|this (?:time|point|moment))))*"
)
_FAREWELL = (
    r"(?:good ?bye|bye(?: bye)?)(?: (?:for )?now)?|^(?:quit|exit)$|end (?:the |this )?call"
    r"|(?:(?:you can|ill|i will|(?:im |i am )?(?:going to|gonna)) )?hang up(?: now)?"
    r"|(?:see|talk to|catch) (?:you|ya)(?: (?:later|soon))?"
    r"|take care|cheerio|ta ra|good ?night|so long$"
)
_GOOD_WISHES = (
    r"(?:(?:i hope )?(?<!thank )you )?have (?:yourself )?an?"
    r" (?:nice|good|great|wonderful|lovely|blessed)"
    r" (?:rest of (?:your|the) )?(?:day|1|night|evening|morning|afternoon|weekend|week)"
    r"|enjoy (?:the rest of )?your (?:day|evening|weekend)"
)
_NEED_TO_LEAVE = (
    r"(?:(?:i|ive|id) )?(?:gotta|got to|have to|must|better) (?:go|run|dash)(?: now)?(?=$| thank)"
)
_TASK_COMPLETE = (
    rf"(?:{_SUBJECT}{_AUXILIARY}* (?:all(?! right)|everything|the only thing|the lot|me done)"
    r"|(?:nothing|<not> anything) (?:else|more|further)|no (?:more|other|further) questions"
    r"|(?:i|ive|i have|we) (?:got|have) (?:all|everything|what)(?= (?:that )?(?:i|we) )"
    r"|(?:youve|you|that) answere?[ds] (?:everything|(?:all )?my questions?)"
    r"|(?:(?:im|i am|were|we are)(?: all)?|all) (?:done|finished|set|sorted)(?: here)?)"
)
GOODBYE_PATTERN = f"{_FAREWELL}|{_GOOD_WISHES}|{_NEED_TO_LEAVE}|{_TASK_COMPLETE}{_COMPLEMENT}"

_NO_FURTHER_NEED = (
    rf"{_SUBJECT}{_AUXILIARY}* (?:it|enough|do(?: it)?|does it|covers? (?:it|everything))"
    r"|(?:i )?<not> (?:anything|(?:any )?(?:more|further) (?:help|assistance))(?: (?:else|more))?"
    r"|no need|all good|(?<!for )nothing(?! (?:else|more|further)\b)|no more(?= |$)(?! questions)"
)
_SATISFIED = (
    r"(?:im|i am|were|we are|youre|(?:i|we) (?:should|will) be|ill be)(?: all)?"
    r" (?:good|fine|ok|okay|alright|all right)(?: to go)?"
)
_NOT_NOW = (
    r"<not> (?:(?:right |for |just )?now|at (?:the moment|this (?:time|point))|that i can think of)"
    r"|<not> today(?= (?:thank|thanks|bye|goodbye)\b)"
)
# These mean goodbye only in answer to "Anything else?". Elsewhere "that's it" is a yes.
_DECLINE = compile_phrase(f"(?:{_NO_FURTHER_NEED}|{_SATISFIED}|{_NOT_NOW}){_COMPLEMENT}")

_THANKS = (
    r"(?:many )?thanks|thank ?(?:you|ya|u)|cheers|ta$"
    r"|(?:i |we )?(?:really |do |much )?appreciated?(?: (?:it|that|you))?"
)
_THANKS_COMPLEMENT = (
    r"(?:so |very )+much|a (?:lot|bunch|million|ton)|kindly|again|anyways?|though"
    r"|(?:for )?(?:all )?(?:of )?(?:your?|the) (?:help|time|assistance|info|information|patience)"
    r"|(?:and )?you (?:to|as well)$"
    r"|for (?:everything|that|helping(?: me)?(?: out)?)|(?:for )?today"
)
THANKS_PATTERN = (
    rf"(?:{_THANKS})(?: (?:{_THANKS_COMPLEMENT}))*"
    r"|(?:youve|you have) been (?:(?:very|so|really|most) )?(?:helpful|great|a (?:great|big) help)"
)

_COURTESY = compile_phrase(
    r"<(?:goodbye|thanks|ack|no|yes)>|i (?:think|guess|believe|suppose|said|mean)|i(?= i\b)"
    r"|thats?(?= <goodbye>)|(?:and )?you (?:<to>|as well)|(?:the )?same <to> you|(?:so|and)(?= )"
    r"|but(?: i)?(?= <thanks>)"
    r"|oh|ok|okay|well|then|all right|alright|right|actually|really|just|please"
    r"|sir|maam|miss|man|anyways?"
    r"|great|good|cool|perfect|awesome|excellent|wonderful|lovely|nice|fine"
    r"|brilliant|fantastic|super|very"
)
_BARE_NO = compile_phrase(
    r"^(?:(?:well|ok|okay|actually|i said|<ack>) )*(?:<no> ?)+(?: (?:sir|maam|<ack>))?$"
)
_DECLINING_NO = compile_phrase(r"no|nope|nah|negative|none|not really|(?:i )?don'?t think so")
_VOCATIVE = compile_phrase(r"(?<=<thanks> )[a-z]{3,}(?=$| <(?:thanks|goodbye)>)")


def tag_declines(sentence: Sentence) -> None:
    """Tag as a goodbye each negative answer to "Anything else?": "that's it", "I'm good"."""
    for match in sentence.find_matches(_DECLINE):
        sentence.replace_match(match, "<goodbye>")


def is_closing_utterance(sentence: Sentence, has_complaint: bool) -> bool:
    """Return whether the tagged sentence holds a goodbye, thanks or a no, and no other content.

    One word after the thanks is accepted as a name.
    """
    remainder = _COURTESY.sub("", sentence.text).split()
    if "<goodbye>" in sentence.words:
        return not remainder or _is_vocative(remainder, sentence)
    if remainder or has_complaint:
        return False
    if "<thanks>" in sentence.words:
        return "<yes>" not in sentence.words
    # A repeated no, "wrong" and "neither" are objections.
    negations = [token.surface_form for token in sentence.tokens if token.word == "<no>"]
    is_decline = all(map(_DECLINING_NO.fullmatch, negations))
    return (
        is_decline
        and len(set(negations)) == len(negations)
        and bool(_BARE_NO.search(sentence.text))
    )


def _is_vocative(remainder: list[str], sentence: Sentence) -> bool:
    """Return whether `remainder` is the name in "that's all, thank you, Pat"."""
    return (
        remainder == _VOCATIVE.findall(sentence.text)[:1]
        and remainder[0] not in OUT_OF_DOMAIN_WORDS
    )
