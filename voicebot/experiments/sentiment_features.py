"""Tables 3 and 4 of Shi and Yu (2018): feature set comparison for sentiment detection."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, stdev

import numpy as np
from joblib import delayed

from voicebot.audio.samples import SAMPLE_RATE_HZ
from voicebot.common.model_file import Vector
from voicebot.common.parallel import create_parallel
from voicebot.common.progress import track_progress
from voicebot.common.statistics import compute_one_tailed_p_value
from voicebot.common.table_output import Table
from voicebot.estimators.history import DIALOGIC_FEATURES
from voicebot.estimators.opensmile_binding import Is10Extractor
from voicebot.evaluation.estimator_metrics import compute_weighted_f1
from voicebot.experiments.plots import plot_error_bars
from voicebot.experiments.results import Results, Row, list_output_names
from voicebot.training.datasets.manifest import read_manifest
from voicebot.training.sentiment import paper_detector
from voicebot.training.sentiment.paper_detector import (
    FEATURE_SETS,
    SELECTED_FEATURE_COUNT,
    FeatureTransformer,
    TurnDataset,
)

# In the paper's order. The first is the baseline of the t-tests.
COMBINATIONS = (
    ("acoustic",),
    ("dialogic",),
    ("textual",),
    ("textual", "dialogic"),
    ("acoustic", "dialogic"),
    ("acoustic", "textual"),
    FEATURE_SETS,
)
OUTPUT_NAMES = list_output_names(["feature_sets", "dialogic_ranks"], ["feature_sets"])
NOTES = (
    "These are not the paper's recordings, so the figures do not compare with its own.",
    "The runs split the same turns anew, so their t-tests overstate the evidence.",
)


def run_experiment(manifest: Path, seeds: Sequence[int], jobs: int) -> Results:
    recordings = read_manifest(manifest)
    paper_detector.validate_recordings(recordings)
    # As in the paper, IS10 features are extracted without preprocessing.
    extractor = Is10Extractor(SAMPLE_RATE_HZ)
    clips = (
        recording.read_samples() for recording in track_progress(recordings, "Extracting features")
    )
    turns = TurnDataset(recordings, np.array([extractor.extract_features(clip) for clip in clips]))
    parallel = create_parallel(jobs, return_as="generator")
    pending = parallel(delayed(_evaluate_seed)(turns, seed) for seed in seeds)
    runs = [next(pending) for _ in track_progress(seeds, "Runs")]
    scores = {
        " + ".join(feature_sets): [f1_scores[index] for f1_scores, _ in runs]
        for index, feature_sets in enumerate(COMBINATIONS)
    }
    tables = [
        _build_f1_table(scores),
        _build_rank_table(np.mean([importances for _, importances in runs], axis=0)),
    ]
    initials = ["+".join(name[0].upper() for name in feature_sets) for feature_sets in COMBINATIONS]
    panels = {"weighted F1": {"random forest": list(scores.values())}}
    plot = plot_error_bars(initials, panels, "Acoustic, dialogic and textual features")
    settings = {"manifest": manifest.name, "turns": len(recordings), "seeds": list(seeds)}
    return Results(settings, tables, tables, {"feature_sets": plot}, NOTES)


def _evaluate_seed(turns: TurnDataset, seed: int) -> tuple[list[float], Vector]:
    """Return the F1 of each combination, and the dialogic importances of the full model."""
    train, validation, test = turns.split_by_speaker(seed)
    transformer = FeatureTransformer.from_turns(train, seed)
    f1_scores = []
    for feature_sets in COMBINATIONS:
        forest = paper_detector.select_best_forest(
            transformer, feature_sets, train, validation, seed
        )
        predictions = paper_detector.predict_labels(
            forest, transformer.build_matrix(test, feature_sets)
        )
        f1_scores.append(compute_weighted_f1(test.labels, predictions))
    dialogic_importances = forest.feature_importances_[SELECTED_FEATURE_COUNT:]
    return f1_scores, dialogic_importances[: len(DIALOGIC_FEATURES)]


def _build_f1_table(scores: dict[str, list[float]]) -> Table:
    baseline = next(iter(scores.values()))
    rows: list[Row] = [
        {
            "features": name,
            "mean_f1": fmean(runs),
            "std_f1": stdev(runs) if len(runs) > 1 else None,
            "max_f1": max(runs),
            "p": None if runs is baseline else compute_one_tailed_p_value(runs, baseline),
        }
        for name, runs in scores.items()
    ]
    return Table("feature_sets", "Table 4: weighted F1, and p against acoustic alone", rows)


def _build_rank_table(importances: Vector) -> Table:
    """Return the dialogic features ranked by importance. An unused feature has no rank."""
    ranked = sorted(
        zip(DIALOGIC_FEATURES, importances.tolist(), strict=True), key=lambda pair: -pair[1]
    )
    rows: list[Row] = [
        {"feature": name, "rank": rank if importance else None, "importance": importance}
        for rank, (name, importance) in enumerate(ranked, 1)
    ]
    return Table("dialogic_ranks", "Table 3: the dialogic features by importance", rows)
