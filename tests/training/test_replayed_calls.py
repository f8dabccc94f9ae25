from voicebot.asr.recognition import Status
from voicebot.estimators.exchange import Activity, Exchange
from voicebot.estimators.iq import IqEstimator
from voicebot.simulation.rating import AnnotatedExchange
from voicebot.training.datasets.rated_simulation import build_rated_call
from voicebot.training.datasets.replayed_calls import read_replayed_calls, write_replayed_calls
from voicebot.training.iq import recipe


def test_write_replayed_calls_round_trips(tmp_path):
    misrecognized = Exchange(
        Activity.QUESTION, False, Status.SUCCESS, 0.625, 'No, "Homewood"', True
    )
    no_input = Exchange(Activity.CONFIRMATION, True, Status.NO_INPUT, 0.0)
    calls = [
        [AnnotatedExchange(misrecognized, True, False), AnnotatedExchange(no_input, False, True)],
        [AnnotatedExchange(no_input, False, False)],
    ]
    write_replayed_calls(calls, tmp_path / "calls.csv")
    assert read_replayed_calls(tmp_path / "calls.csv") == calls


def test_bundled_iq_model_fits_bundled_calls_of_every_rating():
    calls = [build_rated_call(call) for call in read_replayed_calls()]
    assert {rating for call in calls for _, rating in call} == {1, 2, 3, 4, 5}
    assert recipe.evaluate_estimator(IqEstimator.load(), calls)["within_one"] > 0.9
