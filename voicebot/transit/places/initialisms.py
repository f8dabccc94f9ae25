"""Classification of a word in capitals as an initialism ("PSU") or as a word ("BART")."""

import re
from functools import lru_cache

_MAX_INITIALISM_LENGTH = 5
_MAX_SHORT_WORD_LENGTH = 3

# Initialisms that English spelling rules would accept as words.
_PRONOUNCEABLE_INITIALISMS = frozenset({
    "aaa", "aarp", "bu", "cia", "er", "faa", "fau", "fiu", "iga", "irs", "lax", "mit", "nyc",
    "nyu", "uc", "ucla", "uic", "ups", "us", "usa", "usps", "ut", "uw", "va", "ymca", "ywca",
})  # fmt: skip
# Words and acronyms that are read as words even in capitals among lower-case words.
_SHORT_WORDS = frozenset({
    "air", "all", "and", "art", "at", "bay", "bus", "by", "car", "day", "elm", "end", "for", "hub",
    "in", "inn", "lot", "max", "new", "no", "not", "oak", "of", "off", "old", "on", "one", "out",
    "red", "san", "sky", "sun", "the", "to", "two", "van", "via", "way", "wes", "zoo",
})  # fmt: skip

_ONSET = (
    "(?:[b-df-hj-np-tv-z]|[bcfgkps]l|[bcdfgkptvw]r|[cgkprstwz]h|[dgkst]w|[gk]n|s[cmnkpt]|s?qu"
    "|s[cpt]r|spl|sch|[cpst]hr|ll|mc[a-z])"
)
_CODA = (
    "(?:[hlrw]?(?:[b-df-hj-np-tv-z]|[cgpst]h)|ck|[fpsxc]t|ght|m[bnp]|n[cdgktxz]|n[ct]h|s[ckp]"
    "|t?ch|sch|tz|dt|gn|dg|bb|dd|ff|gg|mm|nn|pp|tt|zz)s?"
)
_PRONOUNCEABLE_PATTERN = re.compile(
    f"{_ONSET}?[aeiouy]+(?:(?:{_CODA})?{_ONSET}[aeiouy]+)*(?:{_CODA})?"
)
# Longer words have too many consonant clusters to list ("fifth"), so only their start is tested.
_PRONOUNCEABLE_START_PATTERN = re.compile(f"{_ONSET}?[aeiouy]")
_STATE_UNIVERSITY_PATTERN = re.compile("[a-z]{1,2}su")


@lru_cache(maxsize=1 << 14)
def is_initialism(word: str) -> bool:
    """Return whether the letters of `word` show that it is spelled out. Its case is ignored."""
    word = word.lower()
    if not (word.isascii() and word.isalpha()):
        return False
    if len(word) > _MAX_INITIALISM_LENGTH:
        return not re.search("[aeiouy]", word)
    if len(word) == _MAX_INITIALISM_LENGTH:
        return _PRONOUNCEABLE_START_PATTERN.match(word) is None
    return (
        word in _PRONOUNCEABLE_INITIALISMS
        or _STATE_UNIVERSITY_PATTERN.fullmatch(word) is not None
        or _PRONOUNCEABLE_PATTERN.fullmatch(word) is None
    )


def is_initialism_in_mixed_case(word: str) -> bool:
    """Return whether `word`, in capitals in a name that is otherwise not, is spelled out."""
    if len(word) <= _MAX_SHORT_WORD_LENGTH:
        return word.isalpha() and word.lower() not in _SHORT_WORDS
    return is_initialism(word)
