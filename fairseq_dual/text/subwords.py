"""The five segmentation methods: how each finds units, and how it splits one."""

import io
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr
from dataclasses import dataclass
from pathlib import Path

Splitter = Callable[[str], Sequence[str]]


@dataclass(frozen=True)
class Method:
    cuts_words: bool  # whether its units are jieba's words, or whole runs of Han
    load: Callable[[bytes], Splitter]
    # Unit counts and the wanted number of multi-character pieces, to what `load` takes.
    learn: Callable[[Counter[str], int], bytes] = lambda counts, pieces: b""


def _learn_bpe(counts: Counter[str], pieces: int) -> bytes:
    from subword_nmt.learn_bpe import learn_bpe

    table = [f"{unit} {count}" for unit, count in counts.items() if len(unit) > 1]
    codes = io.StringIO()
    if table:
        with redirect_stderr(io.StringIO()):
            learn_bpe(table, codes, pieces, is_dict=True)
    return codes.getvalue().encode()


def _load_bpe(model: bytes) -> Splitter:
    from subword_nmt.apply_bpe import encode

    # Not through its BPE class, whose cache grows with the corpus.
    merges = model.decode().split("\n")[1:-1]
    ranks = {tuple(merge.split(" ")): rank for rank, merge in enumerate(merges)}
    return lambda unit: encode(unit, ranks, None, None, "", (0, 2), cache={})


def _learn_sentencepiece(counts: Counter[str], pieces: int) -> bytes:
    from sentencepiece import SentencePieceTrainer

    model = io.BytesIO()
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "counts.tsv")
        table.write_bytes("".join(f"{unit}\t{n}\n" for unit, n in counts.items()).encode())
        SentencePieceTrainer.train(
            input=[str(table)],
            input_format="tsv",
            model_writer=model,
            vocab_size=len(set("".join(counts))) + pieces + 3,
            hard_vocab_limit=False,
            character_coverage=1.0,
            normalization_rule_name="identity",
            add_dummy_prefix=False,
            remove_extra_whitespaces=False,
            split_by_unicode_script=False,  # or no piece could hold an NNBSP and its suffix
            minloglevel=2,
        )
    return model.getvalue()


def _load_sentencepiece(model: bytes) -> Splitter:
    from sentencepiece import SentencePieceProcessor

    return SentencePieceProcessor(model_proto=model).encode_as_pieces


METHODS = {
    "char": Method(cuts_words=False, load=lambda model: list),
    "word": Method(cuts_words=True, load=lambda model: lambda unit: [unit]),
    "bpe": Method(cuts_words=False, load=_load_bpe, learn=_learn_bpe),
    "word+bpe": Method(cuts_words=True, load=_load_bpe, learn=_learn_bpe),
    "sentencepiece": Method(cuts_words=False, load=_load_sentencepiece, learn=_learn_sentencepiece),
}
