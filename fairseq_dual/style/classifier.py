"""The judge of style. It learns from the training text, and no model learns from it."""

from collections.abc import Iterable

from fairseq_dual.style.folder import StyleFolder


class StyleClassifier:
    """Logistic regression on the TF-IDF of symbols, their pairs and their triples."""

    def __init__(self, data: StyleFolder) -> None:
        # Imported here, as translators can do without.
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline

        samples = {style: data.sample(style) for style in data.styles}
        self.pipeline = make_pipeline(
            TfidfVectorizer(token_pattern=r"\d+", ngram_range=(1, 3)),
            LogisticRegression(C=30, class_weight="balanced", solver="newton-cg"),
        )
        self.pipeline.fit(
            _spelt(sentence for sample in samples.values() for sentence in sample),
            [style for style, sample in samples.items() for _ in sample],
        )

    def count(self, sentences: list[list[int]], style: str) -> int:
        """How many of them are in this style."""
        return int((self.pipeline.predict(_spelt(sentences)) == style).sum())


def _spelt(sentences: Iterable[list[int]]) -> list[str]:
    return [" ".join(map(str, sentence)) for sentence in sentences]
