import pytest

from voicebot.text.phonetics import (
    PhoneticIndex,
    compute_phonetic_distance,
    encode_metaphone,
    encode_phonetically,
    encode_spelling,
)


@pytest.mark.parametrize(
    ("first", "second"),
    [("rode", "Road"), ("sixty-one sea", "61C"), ("Pen", "Penn"), ("Shady side", "shady Side.")],
)
def test_encode_phonetically_maps_homophones_to_same_encoding(first, second):
    assert encode_phonetically(first) == encode_phonetically(second)


def test_compute_phonetic_distance_ranks_related_phonemes_closer():
    distances = [
        compute_phonetic_distance(encode_phonetically("pat"), encode_phonetically(other))
        for other in ("bat", "tat", "mat")
    ]
    assert distances[0] < distances[1] < distances[2]


@pytest.mark.parametrize("encoders", [[encode_phonetically], [encode_spelling, encode_metaphone]])
def test_find_nearest_sorts_texts_by_similarity(encoders):
    index = PhoneticIndex(["oakland", "homestead", "homewood"], encoders)
    assert [text_index for text_index, _ in index.find_nearest("home would", limit=2)] == [2, 1]
    assert index.find_nearest("oakland", limit=1) == [(0, 1.0)]


@pytest.mark.parametrize(
    ("texts", "query", "limit"), [([], "a", 1), (["a"], "", 1), (["a"], "a", 0)]
)
def test_find_nearest_returns_empty_list_for_empty_input(texts, query, limit):
    assert PhoneticIndex(texts, [encode_spelling]).find_nearest(query, limit) == []


def test_compute_similarity_averages_encoders():
    index = PhoneticIndex(["ab", "xy"], [str, str.lower])
    assert index.compute_similarity(["AB", "xy"]).tolist() == [[0.5, 0.0], [0.0, 1.0]]
