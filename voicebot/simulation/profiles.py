"""Profiles of simulated users. HELD_OUT_PROFILES are never used in training."""

from dataclasses import dataclass


@dataclass(frozen=True)
class UserProfile:
    """Behavior parameters of a user. All numbers but `hangup_threshold` are from 0 to 1."""

    name: str
    hangup_threshold: float  # annoyance at which the user hangs up; an ASR error adds about 1
    expertise: float  # lowers confusion; raises barge-in and annoyance at detailed prompts
    verbosity: float  # the probability of giving several slot values in one utterance
    error_detection_probability: float  # of detecting a wrong value in an implicit confirmation
    complaint_probability: float  # of complaining when annoyed
    dtmf_probability: float = 0.0  # of answering yes or no by DTMF, unprompted
    uses_text_input: bool = False


TRAINING_PROFILES = (
    UserProfile(
        "regular",
        8,
        expertise=0.9,
        verbosity=0.8,
        error_detection_probability=0.9,
        complaint_probability=0.5,
    ),
    UserProfile(
        "hurried",
        5,
        expertise=0.8,
        verbosity=0.9,
        error_detection_probability=0.7,
        complaint_probability=0.9,
    ),
    UserProfile(
        "occasional",
        8,
        expertise=0.6,
        verbosity=0.5,
        error_detection_probability=0.85,
        complaint_probability=0.6,
    ),
    UserProfile(
        "newcomer",
        10,
        expertise=0.2,
        verbosity=0.2,
        error_detection_probability=0.8,
        complaint_probability=0.5,
    ),
    UserProfile(
        "flustered",
        6,
        expertise=0.3,
        verbosity=0.4,
        error_detection_probability=0.7,
        complaint_probability=0.9,
    ),
    UserProfile(
        "keypad",
        9,
        expertise=0.7,
        verbosity=0.1,
        error_detection_probability=0.9,
        complaint_probability=0.3,
        dtmf_probability=0.8,
    ),
    UserProfile(
        "typist",
        8,
        expertise=0.6,
        verbosity=0.6,
        error_detection_probability=0.95,
        complaint_probability=0.5,
        uses_text_input=True,
    ),
)
HELD_OUT_PROFILES = (
    UserProfile(
        "commuter",
        6,
        expertise=1.0,
        verbosity=1.0,
        error_detection_probability=0.8,
        complaint_probability=0.7,
    ),
    UserProfile(
        "visitor",
        9,
        expertise=0.4,
        verbosity=0.8,
        error_detection_probability=0.75,
        complaint_probability=0.4,
    ),
    UserProfile(
        "careful",
        11,
        expertise=0.1,
        verbosity=0.1,
        error_detection_probability=0.95,
        complaint_probability=0.2,
        dtmf_probability=0.3,
    ),
    UserProfile(
        "irritable",
        5.5,
        expertise=0.7,
        verbosity=0.6,
        error_detection_probability=0.85,
        complaint_probability=1.0,
    ),
)
