"""Our search, for the Transformer and LSTM. In fp32 it finds what fairseq's generator finds."""

import math
from collections.abc import Hashable
from functools import partial

import torch
from torch import Tensor

from fairseq_dual.data.sentences import Sentences
from fairseq_dual.models import graphs
from fairseq_dual.models.joint import EncoderDecoder, evaluating
from fairseq_dual.search.beams import Beams
from fairseq_dual.search.graphs import GraphedSteps
from fairseq_dual.search.networks import read
from fairseq_dual.search.step import step
from fairseq_dual.search.types import Hypotheses, SearchOptions
from fairseq_dual.text.vocabulary import EOS, PAD


class FastSearch:
    def __init__(self, model: EncoderDecoder, options: SearchOptions) -> None:
        self.model, self.options = model, options
        self.step = partial(step, model.decoder, options)
        self.graphed: tuple[Hashable, GraphedSteps] | None = None

    def __call__(self, source: Sentences, lengths: Tensor | None = None) -> Hypotheses:
        """`lengths` [B] are what the length limits follow; by default each source's own."""
        with evaluating(self.model):
            beams = self._start(source, source.lengths if lengths is None else lengths)
            return _assemble(self._run(beams), len(source))

    @torch.inference_mode()
    def _run(self, beams: Beams) -> list[tuple[Tensor, ...]]:
        """Step until all sentences are done, setting each aside as soon as it is."""
        finished, time = [], 0
        while True:
            if time == beams.room:
                beams = beams.with_room(2 * time or graphs.bucket(beams.source.size(2) * 3 // 2))
            time = self._advance(beams, time)
            if len(done := beams.done.nonzero()[:, 0]):
                results = beams.found_tokens, beams.found_token_scores, beams.found_scores
                finished.append((beams.ids[done], *(x[done, :-1] for x in results)))
                if len(done) == len(beams):
                    return finished
                beams = beams.without_done(time)

    def _advance(self, beams: Beams, time: int) -> int:
        """Take one step or more, and return the time reached."""
        if self.options.cuda_graphs and graphs.are_usable(beams.source):
            with graphs.falling_back():
                return self._graphed(beams)(beams, time)
        self.step(beams, beams.limits.new_full((1,), time), time + 1)
        return time + 1

    def _graphed(self, beams: Beams) -> GraphedSteps:
        decoder = self.model.decoder
        key = beams.source.dtype, graphs.addresses([*decoder.parameters(), *decoder.buffers()])
        if self.graphed is None or self.graphed[0] != key:
            self.graphed = key, GraphedSteps(self.step)
        return self.graphed[1]

    def _start(self, source: Sentences, lengths: Tensor) -> Beams:
        options, decoder = self.options, self.model.decoder
        limits = (options.max_len_a * lengths.double() + options.max_len_b).long()
        limits = limits.clamp(max=int(min(decoder.max_positions(), options.max_length)) - 1)
        scores = torch.zeros(len(source), options.beam, device=limits.device)
        if not options.sampling:
            scores[:, 1:] = -math.inf  # or all K beams would start with the same token
        return Beams.start(*read(self.model, source, options.beam), limits, scores)


def _assemble(finished: list[tuple[Tensor, ...]], size: int) -> Hypotheses:
    """Put the sentences back in order, and each one's hypotheses best first."""
    shape = (size, *finished[-1][1].shape[1:])
    tokens, token_scores = finished[0][1].new_full(shape, PAD), finished[0][2].new_zeros(shape)
    scores = token_scores.new_empty(shape[:2])
    for ids, some_tokens, some_token_scores, some_scores in finished:
        tokens[ids, :, : some_tokens.size(2)] = some_tokens
        token_scores[ids, :, : some_tokens.size(2)] = some_token_scores
        scores[ids] = some_scores
    tokens[..., 0].masked_fill_(tokens[..., 0] == PAD, EOS)
    lengths = (tokens != PAD).sum(dim=2)
    longest, count = torch.stack([lengths.max(), lengths.sum()]).tolist()
    scores, order = scores.sort(dim=1, descending=True, stable=True)
    order = order[..., None].expand(-1, -1, longest)
    return Hypotheses(tokens.gather(1, order), token_scores.gather(1, order), scores, count)
