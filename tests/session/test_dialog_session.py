from tests.support.scenes import NOW
from voicebot.dialog.agent import make_text_utterance
from voicebot.session.dialog_session import DialogSession
from voicebot.session.events import CallEnded


def send_text(dialog, text):
    return dialog.process_utterance(make_text_utterance(text, dialog.call))


def test_call_ids_differ_between_sessions_and_after_goodbye(fake_bot):
    turns = []
    for _ in range(3):
        dialog = DialogSession(fake_bot[0].agent, lambda: NOW, lambda event: None)
        turns.append(dialog.start_call())
        assert send_text(dialog, "goodbye").call_id == turns[-1].call_id
        turns += [send_text(dialog, "from Oakland"), dialog.start_call()]
    assert [turn.call for turn in turns] == ["c1", "c2", "c3"] * 3
    assert len({turn.call_id for turn in turns}) == 9


def test_dialog_session_emits_call_ended_once_per_call(fake_bot):
    events = []
    dialog = DialogSession(fake_bot[0].agent, lambda: NOW, events.append)
    dialog.start_call()
    send_text(dialog, "goodbye")
    dialog.start_call()
    dialog.start_call()
    dialog.end_call()
    dialog.end_call()
    summary = [
        f"end {event.call_id[-2:]}" if isinstance(event, CallEnded) else event.turn.call
        for event in events
    ]
    assert summary == ["c1", "c1", "end c1", "c2", "end c2", "c3", "end c3"]


def test_prepare_response_leaves_state_unchanged(fake_bot):
    events = []
    dialog = DialogSession(fake_bot[0].agent, lambda: NOW, events.append)
    call = dialog.call
    dialog.prepare_response(make_text_utterance("from Oakland", call), NOW)
    assert dialog.call is call
    assert events == []
