"""fairseq's generator behind our interface, for the architectures that our search doesn't know."""

import math
from typing import Any

import torch
from fairseq import search
from fairseq.data import Dictionary
from fairseq.sequence_generator import SequenceGenerator
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from fairseq_dual.data.sentences import Sentences
from fairseq_dual.models.joint import EncoderDecoder, evaluating
from fairseq_dual.search.penalties import penalise
from fairseq_dual.search.types import Hypotheses, SearchOptions
from fairseq_dual.text.vocabulary import EOS


class _PenalisedBeams(search.BeamSearch):
    def __init__(self, dictionary: Dictionary, options: SearchOptions) -> None:
        super().__init__(dictionary)
        self.options = options

    def step(self, step: int, lprobs: Tensor, scores: Tensor, inputs: Tensor, *args: Any) -> Any:
        tokens = inputs.unflatten(0, lprobs.shape[:2])
        penalise(lprobs, tokens, tokens[..., -1], self.options)
        return super().step(step, lprobs, scores)


class StockSearch:
    def __init__(self, model: EncoderDecoder, options: SearchOptions) -> None:
        self.model, self.beam = model, options.beam
        dictionary = model.decoder.dictionary
        strategy: search.Search = _PenalisedBeams(dictionary, options)
        if options.sampling:
            strategy = search.Sampling(dictionary, options.sampling_topk)
        with evaluating(model):  # the constructor turns dropout off for good
            self.generator = SequenceGenerator(
                [model],
                dictionary,
                beam_size=options.beam,
                max_len_a=options.max_len_a,
                max_len_b=options.max_len_b,
                max_len=min(model.max_decoder_positions(), options.max_length),
                min_len=options.min_len,
                len_penalty=options.lenpen,
                unk_penalty=options.unkpen,
                temperature=options.temperature,
                search_strategy=strategy,
            )

    def __call__(self, source: Sentences) -> Hypotheses:
        net_input, places = source.as_net_input()
        with evaluating(self.model):
            found = self.generator.generate([self.model], {"net_input": net_input})
        zero = torch.zeros(1, device=places.device)
        empty = zero.long() + EOS
        missing = {"tokens": empty, "positional_scores": zero, "score": zero[0] - math.inf}
        filled = ((found[place] + [missing] * self.beam)[: self.beam] for place in places.tolist())
        flat = [h for own in filled for h in own]
        sentences = Sentences.from_list([h["tokens"] for h in flat])
        token_scores = pad_sequence([h["positional_scores"] for h in flat], batch_first=True)
        scores = torch.stack([h["score"] for h in flat])
        tokens, token_scores, scores = (
            x.unflatten(0, (-1, self.beam)) for x in (sentences.tokens, token_scores, scores)
        )
        return Hypotheses(tokens, token_scores, scores, sentences.count)
