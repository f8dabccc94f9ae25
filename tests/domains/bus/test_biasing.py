import pytest
from hypothesis import given
from hypothesis import strategies as st

from voicebot.asr.recognition import CandidateSource, Word
from voicebot.domains.bus import bias_phrases
from voicebot.domains.bus.biasing import build_biasing_context
from voicebot.domains.bus.nlu.parser import NluParser
from voicebot.transit.places.gazetteer import Gazetteer
from voicebot.transit.places.place import Stop
from voicebot.transit.preferences import Preferences
from voicebot.transit.route import Route

NAMES = ["McKeesport", "Homewood", "Uptown", "Wilmerding", "FORBES AVE AT MURRAY AVE"]
NLU_PARSER = NluParser(
    Gazetteer([Stop(name, name) for name in NAMES]), [Route(name, name) for name in ("61C", "P1")]
)


def generate_candidates(text, expected_slot="origin", nll=0.5, offered_names=()):
    words = [Word(word, -nll) for word in text.split()]
    return build_biasing_context(NLU_PARSER, expected_slot, offered_names).rivals(words)


@pytest.mark.parametrize(
    ("transcript", "expected_slot", "expected"),
    [
        ("I'm leaving from Mckee spoke.", "origin", "McKeesport"),
        ("Well, Martin,", "origin", "Wilmerding"),
        ("From up to.", "origin", "Uptown"),
        ("Tomakey sport.", "destination", "To McKeesport"),
        ("four bes and Mary by five", "origin", "Forbes and Murray"),
        ("five thirty key hemp", "time", "Five thirty p.m."),
        ("Next boss.", None, "Next bus"),
        ("Ness.", "confirm", "Yes"),
    ],
)
def test_candidates_include_intended_text_in_top_three(transcript, expected_slot, expected):
    assert expected in [
        candidate.text
        for group in generate_candidates(transcript, expected_slot)
        for candidate in group[1:4]
    ]


def test_candidates_use_separate_span_per_name():
    first, second = generate_candidates("From Home would to McKee sport")
    assert (first[1].text, second[1].text) == ("Homewood", "McKeesport")


def test_confident_exact_name_has_no_alternative_candidates():
    [[only]] = generate_candidates("I'm leaving from Homewood.", nll=0.01)
    assert (only.text, only.source) == ("Homewood.", CandidateSource.KNOWN_TRANSCRIPT)


def test_candidate_keeps_transcript_spelling_of_homophones():
    [[_, best, *_]] = generate_candidates("forbes avenue, opposite Mary Avenue")
    assert best.text == "Forbes Avenue at Murray Avenue"
    assert best.spelling == "forbes avenue, opposite Murray Avenue"


def test_offered_name_uses_choice_count_as_lexicon_size():
    [group] = generate_candidates("Home would", "destination", offered_names=["Homewood", "Uptown"])
    assert (group[1].text, group[1].crowd) == ("Homewood", 2)


def test_meaning_ignores_carrier_phrase_but_not_slot_values():
    get_meaning = build_biasing_context(NLU_PARSER, "origin").meaning
    assert (
        get_meaning("Homewood.")
        == get_meaning("I'm leaving from homewood")
        != get_meaning("Uptown")
    )
    assert get_meaning("Forbes and") != get_meaning("Forbes and Murray")


def test_grammar_contains_names_routes_times_and_commands():
    grammar = build_biasing_context(NLU_PARSER, "route").grammar()
    assert {"Forbes and Murray", "five thirty p.m.", "start over"} <= set(grammar)
    assert grammar.count("sixty one C") > grammar.count("Homewood") == 1


def test_confirmation_candidates_include_yes_and_no():
    [(transcript, *others)] = generate_candidates("Oakland Homewood", "confirm")
    assert transcript.text == "Oakland Homewood"
    texts = {other.text for other in others}
    assert {"Yes", "No"} <= texts and "Yes to" not in texts


WORDS = st.sampled_from(["from", "to", "by", "Homewood", "and", "61", ",", "é", "9" * 30, "no."])
EXPECTED_SLOTS = ["origin", "destination", "time", "route", "confirm", None]


@given(st.lists(WORDS, min_size=1, max_size=8), st.sampled_from(EXPECTED_SLOTS))
def test_candidates_stay_within_disjoint_spans(words, expected_slot):
    end = 0
    for transcript, *others in generate_candidates(" ".join(words), expected_slot):
        assert end <= transcript.start < transcript.end <= len(words)
        assert transcript.text == " ".join(words[transcript.start : transcript.end])
        assert all(
            transcript.start <= other.start < other.end <= transcript.end for other in others
        )
        end = transcript.end


def test_bias_phrases_are_understood():
    """A phrase that ASR is biased toward must not be parsed as a place, or fail to parse."""
    for text in (*bias_phrases._QUESTIONS, *bias_phrases._PREFERENCES):
        frame = NLU_PARSER.parse_utterance(text, None)
        assert frame.requests or frame.intents or frame.preferences != Preferences(), text
        assert not (frame.place or frame.origin or frame.destination), text


def test_candidates_include_misrecognized_question():
    [[_, best, *_]] = generate_candidates("How off and does it run?", None)
    assert best.text == "How often does it run"


def test_meaning_distinguishes_questions_and_short_names():
    stops = [Stop("1", "Hynes Center"), Stop("2", "Hynes Center", parent_id="1")]
    get_meaning = build_biasing_context(NluParser(Gazetteer(stops), []), "origin").meaning
    assert get_meaning("Hynes") == get_meaning("Hynes Center") != get_meaning("Heinz")
    assert get_meaning("how much is the fare") != get_meaning("how long does it take")
