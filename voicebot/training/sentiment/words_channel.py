"""Training of the words channel: logistic regression on tf-idf of model-labelled sentences."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from random import Random

import numpy as np
from scipy.sparse import csr_array, vstack
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from voicebot.estimators.sentiment import LABELS, Label
from voicebot.estimators.tfidf import TfIdf, extract_ngrams, tokenize_text
from voicebot.training.datasets.sentiment_sentences import Sentence

_CONCATENATION_COUNT = 4
_RANDOM_SENTENCE_COUNT = 3000
_MIN_DOCUMENT_FREQUENCY = 4  # the number of neutral sentences that must contain a word


def fit_tf_idf(
    texts: Sequence[str], analyzer: Callable[[str], list[str]], max_features: int | None
) -> TfIdf:
    if not any(map(analyzer, texts)):
        return TfIdf([], np.zeros(0, np.float32))
    vectorizer = TfidfVectorizer(analyzer=analyzer, max_features=max_features).fit(texts)
    return TfIdf(list(vectorizer.get_feature_names_out()), vectorizer.idf_.astype(np.float32))


def fit_words_channel(sentences: Sequence[Sentence], seed: int) -> tuple[TfIdf, LogisticRegression]:
    rng = Random(seed)
    neutral_texts = [text for text, label in sentences if label is Label.NEUTRAL]
    generated_texts = list(_generate_neutral_texts(sentences, neutral_texts, rng))
    # Callers often combine a complaint and an answer in one utterance.
    concatenations = [
        (" ".join(rng.sample([text, rng.choice(neutral_texts)], 2)), label)
        for text, label in [*sentences] * _CONCATENATION_COUNT
    ]
    texts, labels = zip(
        *sentences,
        *concatenations,
        *((text, Label.NEUTRAL) for text in generated_texts),
        strict=True,
    )
    tf_idf = fit_tf_idf([text for text, _ in sentences], extract_ngrams, None)
    vectors = vstack([csr_array(tf_idf.compute_vector(text)[None]) for text in texts])
    model = LogisticRegression(C=0.1, max_iter=300)
    return tf_idf, model.fit(vectors, [LABELS.index(label) for label in labels])


def _generate_neutral_texts(
    sentences: Sequence[Sentence], neutral_texts: Sequence[str], rng: Random
) -> Iterator[str]:
    """Yield neutral examples that keep common n-grams from acquiring sentiment weight.

    Without them, "sick of this" would make "the 8th of this month" negative.
    """
    counts = Counter(word for text in neutral_texts for word in dict.fromkeys(tokenize_text(text)))
    word_weights = {
        word: count**0.5 for word, count in counts.items() if count >= _MIN_DOCUMENT_FREQUENCY
    }
    full_sentences = {" ".join(tokenize_text(text)) for text, _ in sentences}
    for text, label in sentences:
        for term in extract_ngrams(text) if label is not Label.NEUTRAL else ():
            if (
                " " in term
                and term not in full_sentences
                and all(word in word_weights for word in term.split())
            ):
                yield from (
                    f"{term} {suffix}"
                    for suffix in rng.choices(neutral_texts, k=_CONCATENATION_COUNT)
                )
    for _ in range(_RANDOM_SENTENCE_COUNT):
        yield " ".join(
            rng.choices(list(word_weights), list(word_weights.values()), k=rng.randint(3, 14))
        )
    yield from [""] * len(
        neutral_texts
    )  # equivalent to out-of-vocabulary text, such as most place names
