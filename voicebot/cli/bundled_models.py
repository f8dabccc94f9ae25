"""`voicebot train policy-graph`, `rescorer`, `turns` and `data`: rebuild the bundled models."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from voicebot.cli.confirmation import Force, refuse_overwrite
from voicebot.cli.models import OutputPath, print_score_table
from voicebot.cli.options import CommonOptions, add_common_options
from voicebot.cli.printing import print_result

data_app = Typer(help="Rebuild the data behind the bundled models and the simulator.")

NoisePaths = Annotated[
    list[Path], Argument(metavar="NOISE...", help="Background noise files, each 1 s or longer.")
]


@add_common_options()
def export_policy_graph(
    options: CommonOptions, out: OutputPath = None, force: Force = False
) -> None:
    """Export the HCN as the weight-free ONNX graph that runs every HCN policy."""
    from voicebot.common.atomic import write_atomically
    from voicebot.policy.hcn import GRAPH_PATH
    from voicebot.training.policy.graph_export import export_graph

    settings = options.load_settings()
    path = _prepare_output(out or settings.data_dir / "models" / GRAPH_PATH.name, force)
    write_atomically(path, export_graph())
    print_result(options.json, _format_summary("the HCN graph", path, GRAPH_PATH), path=str(path))


@add_common_options()
def train_rescorer(
    options: CommonOptions,
    city: Annotated[Path, Argument(help="A directory with a city's stops.txt and routes.txt.")],
    calls: Annotated[
        Path, Argument(help="A directory of out-of-domain speech, with manifest.csv (file, text).")
    ],
    limit: Annotated[
        int | None, Option(min=1, metavar="N", help="Use only N examples from each source.")
    ] = None,
    out: OutputPath = None,
    force: Force = False,
) -> None:
    """Build the recognizer's N-best rescorer. Needs Piper and eSpeak NG."""
    from voicebot.asr.rescoring import WEIGHTS_PATH
    from voicebot.simulation.voices import get_clip_directory

    settings = options.load_settings()
    path = _prepare_output(out or settings.data_dir / "models" / WEIGHTS_PATH.name, force)

    from voicebot.training.rescorer import recipe

    spans = recipe.collect_labeled_spans(city, calls, get_clip_directory(settings), limit)
    recipe.save_weights(recipe.train_rescorer(spans), path)
    message = _format_summary(f"weights trained on {len(spans)} spans", path, WEIGHTS_PATH)
    print_result(options.json, message, path=str(path), spans=len(spans))


@add_common_options("seed")
def train_turn_classifier(
    options: CommonOptions,
    letsgo: Annotated[Path, Argument(help="The Let's Go transcripts, as a gzipped CSV file.")],
    sgd: Annotated[
        Path, Argument(help="A directory of SGD's bus dialogs: train.jsonl.gz and dev.jsonl.gz.")
    ],
    out: OutputPath = None,
    force: Force = False,
) -> None:
    """Build the classifier of turn kinds. Downloads 30 MB of embeddings on first use."""
    from voicebot.domains.bus.turn_classifier import MODEL_PATH

    settings = options.load_settings()
    path = _prepare_output(out or settings.data_dir / "models" / MODEL_PATH.name, force)

    from voicebot.training.turn_classifier import embeddings, recipe

    examples = recipe.collect_examples(letsgo, sgd, settings.seed)
    model = recipe.train_classifier(examples, embeddings.fetch_embeddings(), settings.seed)
    model.save(path)
    print_score_table("Held-out calls and templates", model.metadata["validation"], options.json)
    message = _format_summary(f"a model of {len(examples)} examples", path, MODEL_PATH)
    print_result(options.json, message, path=str(path), examples=len(examples))


@data_app.command("emotion-manifests")
@add_common_options()
def build_emotion_manifests(
    options: CommonOptions,
    corpora: Annotated[
        Path, Argument(help="A directory with emotion/, calls/ and words/, each with manifest.csv.")
    ],
    sentences: Annotated[
        int, Option(min=1, help="Neutral sentences to synthesize in each Piper voice.")
    ] = 60,
    out: Annotated[Path | None, Option(metavar="DIR", help="Default: under the data dir.")] = None,
    force: Force = False,
) -> None:
    """Split speech corpora by speaker, for `train sentiment --voices` and its test sets."""
    from voicebot.training.datasets import emotion_corpora

    settings = options.load_settings()
    output_directory = out or settings.data_dir / "datasets" / "emotion"
    paths = {
        split: _prepare_output(output_directory / f"{split}.csv", force)
        for split in emotion_corpora.SPLIT_NAMES
    }
    splits = emotion_corpora.build_splits(corpora, output_directory / "speech", sentences)
    for split, clips in splits.items():
        emotion_corpora.write_manifest(clips, paths[split])
        message = f"Wrote {len(clips)} clips to {paths[split]}."
        print_result(options.json, message, path=str(paths[split]), clips=len(clips))


@data_app.command("spoken-calls")
@add_common_options()
def build_spoken_calls(
    options: CommonOptions,
    noise: NoisePaths,
    calls: Annotated[int, Option(min=1, max=10_000, help="Calls at each of six SNRs.")] = 24,
    jobs: Annotated[int, Option(min=1, max=256, help="Worker processes.")] = 1,
    out: OutputPath = None,
    force: Force = False,
) -> None:
    """Run simulated spoken calls in noise, as training data for sentiment and IQ."""
    from voicebot.training.datasets.replayed_calls import REPLAYED_CALLS_PATH, write_replayed_calls
    from voicebot.training.datasets.spoken_call_collection import collect_spoken_calls

    settings = options.load_settings(policy="rules")
    path = _prepare_output(out or settings.data_dir / "datasets" / REPLAYED_CALLS_PATH.name, force)
    annotated_calls = collect_spoken_calls(settings, noise, calls, jobs)
    write_replayed_calls(annotated_calls, path)
    call_count, exchange_count = len(annotated_calls), sum(map(len, annotated_calls))
    content = f"{call_count} calls with {exchange_count} exchanges"
    message = _format_summary(content, path, REPLAYED_CALLS_PATH)
    print_result(options.json, message, path=str(path), calls=call_count, exchanges=exchange_count)


@data_app.command("asr-errors")
@add_common_options()
def build_asr_errors(
    options: CommonOptions,
    noise: NoisePaths,
    utterances: Annotated[
        int, Option(min=1, help="Utterances to recognize, each at four SNRs.")
    ] = 120,
    out: OutputPath = None,
    force: Force = False,
) -> None:
    """Measure recognition errors in noise, for the simulator's ASR error model."""
    from voicebot.simulation.asr_errors import ASR_MEASUREMENTS_PATH, write_asr_measurements
    from voicebot.training.datasets.asr_error_collection import collect_asr_measurements

    settings = options.load_settings()
    default_path = settings.data_dir / "datasets" / ASR_MEASUREMENTS_PATH.name
    path = _prepare_output(out or default_path, force)
    measurements = collect_asr_measurements(settings, noise, utterances)
    write_asr_measurements(measurements, path)
    outcome_counts = Counter(measurement.outcome.value for measurement in measurements)
    breakdown = ", ".join(f"{count} {outcome}" for outcome, count in outcome_counts.most_common())
    content = f"{len(measurements)} measurements ({breakdown})"
    message = _format_summary(content, path, ASR_MEASUREMENTS_PATH)
    print_result(options.json, message, path=str(path), outcomes=outcome_counts)


def _prepare_output(path: Path, force: bool) -> Path:
    """Return `path`, or raise InputError before any work if it must not be written."""
    from voicebot.common.atomic import check_writable

    check_writable(path)
    refuse_overwrite(path, force, "To keep it, pass another --out.")
    return path


def _format_summary(content: str, path: Path, bundled_path: Path) -> str:
    summary = f"Wrote {content} to {path}."
    if path.resolve() == bundled_path.resolve():
        return summary
    return f"{summary}\nTo use it, copy it over {bundled_path}."
