import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from voicebot.asr.recognition import Status
from voicebot.estimators.exchange import Activity, Exchange
from voicebot.estimators.history import (
    DIALOGIC_FEATURES,
    ERROR_FEATURES,
    IQ_PARAMETERS,
    History,
    iter_histories,
)

CALL = [
    Exchange(Activity.QUESTION, False, Status.SUCCESS, 0.9, "oakland", barge_in=True),
    Exchange(Activity.STATEMENT, False, Status.NO_MATCH, 0.2, "blorp", start_over=True),
    Exchange(Activity.QUESTION, False, Status.SUCCESS, 0.5, "Oakland", asked_to_repeat=True),
    Exchange(Activity.QUESTION, True, Status.NO_INPUT, 0.0),
    Exchange(Activity.CONFIRMATION, True, Status.SUCCESS, 0.7, "No.", barge_in=True, button=True),
]
exchanges = st.builds(Exchange, confidence=st.floats(0, 1), text=st.text(), barge_in=st.booleans())


def test_iq_parameters_match_table_1():
    *_, history = iter_histories(CALL)
    assert dict(zip(IQ_PARAMETERS, history.iq_parameters, strict=True)) == pytest.approx(
        {
            "ASRRecognitionStatus": 0,
            "ASRConfidence": 0.7,
            "RePrompt?": True,
            "ActivityType": True,
            "Confirmation?": True,
            "MeanASRConfidence": 0.7,
            "#Exchanges": 5,
            "#ASRSuccess": 3,
            "%ASRSuccess": 0.6,
            "#ASRRejections": 1,
            "%ASRRejections": 0.2,
            "{Mean}ASRConfidence": 0.6,
            "{#}ASRSuccess": 2,
            "{#}ASRRejections": 0,
            "{#}RePrompts": 2,
            "{#}SystemQuestions": 3,
        }
    )


def test_dialogic_features_count_events():
    *_, history = iter_histories(CALL)
    assert len(DIALOGIC_FEATURES) == 8
    assert history.dialogic_features == (1, 1, 1, 0, 2, 1, 3, 1)


def test_error_features_decay_exponentially():
    rows = [
        dict(zip(ERROR_FEATURES, history.error_features, strict=True))
        for history in iter_histories(CALL)
    ]
    assert [row["not understood lately"] for row in rows] == [0, 0, 1, 0.75, 0.5625]
    assert [row["restatement"] for row in rows] == [0, 0, 1, 0, 0]
    assert [row["denial"] for row in rows] == [0, 0, 0, 0, 1]


@settings(max_examples=settings().max_examples // 3)
@given(st.lists(exchanges, min_size=1, max_size=12))
def test_with_exchange_matches_batch_computation(call):
    *_, previous_history, history = History(), *iter_histories(call)
    parameters = dict(zip(IQ_PARAMETERS, history.iq_parameters, strict=True))
    confidences = [exchange.confidence for exchange in call if exchange.status is Status.SUCCESS]
    assert parameters["MeanASRConfidence"] * len(confidences) == pytest.approx(sum(confidences))
    assert parameters["#ASRRejections"] == sum(
        exchange.status is Status.NO_MATCH for exchange in call
    )
    assert parameters["{#}RePrompts"] == sum(exchange.reprompt for exchange in call[-3:])
    assert history.dialogic_features[4] == sum(exchange.barge_in for exchange in call)
    assert previous_history.exchange_count == len(call) - 1
