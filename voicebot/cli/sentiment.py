"""`voicebot train sentiment` and `voicebot evaluate sentiment`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from voicebot.cli.confirmation import Force
from voicebot.cli.models import (
    ModelPath,
    OutputPath,
    prepare_model_path,
    print_score_table,
    save_trained_model,
)
from voicebot.cli.options import CommonOptions, add_common_options
from voicebot.common.errors import InputError

MANIFEST_HELP = "A CSV file with the columns file and label, and optionally text and speaker."


@add_common_options("seed")
def train_sentiment(
    options: CommonOptions,
    manifest: Annotated[
        Path | None, Argument(help=f"Your own calls, for the paper's detector. {MANIFEST_HELP}")
    ] = None,
    voices: Annotated[
        list[Path] | None,
        Option(
            metavar="MANIFEST",
            help="Acted and calm speech for the bundled recipe's voice channel. May be repeated. "
            "CREMA-D is at github.com/CheyneyComputerScience/CREMA-D, and HarperValleyBank at "
            "github.com/cricketclub/gridspace-stanford-harper-valley.",
        ),
    ] = None,
    output_path: OutputPath = None,
    force: Force = False,
) -> None:
    """Train a sentiment detector: the paper's on your labelled calls, or else the bundled one.

    The bundled recipe keeps its current voice channel unless you pass --voices.
    """
    import numpy as np

    from voicebot.study.model_provenance import find_manifest_participants
    from voicebot.training.datasets.manifest import extract_acoustic_features, read_manifest
    from voicebot.training.sentiment import paper_detector, recipe, voice_channel

    if manifest and voices:
        raise InputError(
            "Pass a manifest (the paper's detector) or --voices (the bundled one), not both."
        )
    settings = options.load_settings()
    model_path = prepare_model_path("sentiment", output_path, force, settings)
    manifests = [manifest] if manifest else voices or []
    recordings = [recording for path in manifests for recording in read_manifest(path)]
    if manifest:
        paper_detector.validate_recordings(recordings)
        features = extract_acoustic_features(recordings)
        is10_features = np.array([turn_features.is10_features for turn_features in features])
        dataset = paper_detector.TurnDataset(recordings, is10_features)
        model, scores = paper_detector.fit_paper_detector(dataset, settings.seed)
        title = "On speakers held out of a first training"
    else:
        voice_arrays = recipe.load_bundled_voice_arrays()
        if voices:
            sessions = voice_channel.build_speaker_sessions(recordings, settings.seed)
            voice_arrays = voice_channel.fit_voice_channel(sessions, settings.seed)
        model, scores = recipe.train_and_evaluate_detector(voice_arrays, settings)
        title = "Words and dialog, on other simulated callers"
    save_trained_model(model, model_path, find_manifest_participants(recordings), manifests)
    print_score_table(title, [scores], options.json)


@add_common_options("seed")
def evaluate_sentiment(
    options: CommonOptions,
    manifest: Annotated[Path, Argument(help=MANIFEST_HELP)],
    model: ModelPath = None,
) -> None:
    """Evaluate a sentiment detector on labelled recordings. A speaker's rows form one call."""
    from voicebot.estimators.sentiment import SentimentDetector
    from voicebot.evaluation.estimator_metrics import compute_sentiment_scores
    from voicebot.training.datasets.manifest import (
        detect_sentiments,
        extract_acoustic_features,
        read_manifest,
    )

    settings = options.load_settings()
    detector = SentimentDetector.load(model or settings.models.sentiment)
    recordings = read_manifest(manifest)
    sentiments = detect_sentiments(detector, recordings, extract_acoustic_features(recordings))
    predictions = [sentiment.label for sentiment in sentiments]
    scores = compute_sentiment_scores([recording.label for recording in recordings], predictions)
    print_score_table("Sentiment", [scores], options.json)
