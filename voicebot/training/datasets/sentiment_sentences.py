"""The bundled sentences that are model-labelled for sentiment."""

from voicebot.common.paths import ASSETS_DIRECTORY
from voicebot.common.tables import read_table
from voicebot.estimators.sentiment import Label

SENTENCES_PATH = ASSETS_DIRECTORY / "sentiment" / "sentences.csv"

Sentence = tuple[str, Label]


def read_sentences() -> list[Sentence]:
    rows = read_table(SENTENCES_PATH, ("label", "text"))
    return [(row["text"], Label(row["label"])) for row in rows]
