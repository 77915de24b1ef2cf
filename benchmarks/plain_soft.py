"""The baseline: soft decoding as a plain incremental loop over fairseq's decoder."""

from unittest import mock

import torch

PAD, EOS = 1, 2


def decode_plainly(model, source, steps):
    """The probabilities [N, T, V] of each step, whose mean embedding is the next one's input."""
    encoded = model.encoder(source.tokens, source.lengths)
    table, state, steps_taken = model.decoder.embed_tokens, {}, []
    tokens = torch.full_like(source.tokens[:, :1], EOS)
    mixture, ended = table(tokens), torch.zeros_like(tokens, dtype=torch.bool)
    # fairseq's decoder takes only tokens, so its lookup is made to return the mixture.
    with mock.patch.object(table, "forward", lambda unused: mixture):
        for _ in range(steps):
            logits = model.decoder(tokens, encoded, incremental_state=state)[0]
            logits[..., PAD] = -torch.inf
            steps_taken.append(logits.softmax(dim=2, dtype=torch.float32))
            mixture, best = steps_taken[-1] @ table.weight, logits.argmax(dim=2)
            tokens, ended = torch.cat([tokens, best], dim=1), ended | (best == EOS)
            if ended.all():
                break
    return torch.cat(steps_taken, dim=1)
