"""fairseq's attentional LSTM, run on its own weights, with no step spent on padding.

Scoring and search share `advance`. The K hypotheses of a source attend to one copy of it.
"""

import math

import torch
from fairseq.models import BaseFairseqModel
from fairseq.models.lstm import LSTMDecoder, LSTMModel
from torch import Tensor
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from fairseq_dual.data.sentences import Sentences
from fairseq_dual.models.dropout import dropout

# Each layer's hidden state, then each one's cell, then the last output: [B, K, H] each.
State = list[Tensor]


def is_plain_lstm(model: BaseFairseqModel) -> bool:
    """Whether the functions here compute exactly what the model's own `forward` does."""
    if type(model) is not LSTMModel or type(decoder := model.decoder) is not LSTMDecoder:
        return False
    return bool(decoder.attention and not (decoder.adaptive_softmax or decoder.residuals))


def encode(model: LSTMModel, source: Sentences, k: int) -> tuple[Tensor, Tensor, State]:
    """The encoder's states [B, S, D], their mask [B, S], and the decoder's first state."""
    decoder, (net_input, places) = model.decoder, source.as_net_input()
    memory, hiddens, cells, _ = model.encoder(**net_input)
    hiddens, cells = hiddens[: decoder.num_layers], cells[: decoder.num_layers]
    if decoder.encoder_hidden_proj is not None:
        hiddens, cells = decoder.encoder_hidden_proj(hiddens), decoder.encoder_cell_proj(cells)
    state = [x[places, None].expand(-1, k, -1) for x in (*hiddens, *cells, 0 * hiddens[0])]
    return memory.transpose(0, 1)[places], source.mask[:, : len(memory)], state


def embed(decoder: LSTMDecoder, tokens: Tensor) -> Tensor:
    return dropout(decoder.dropout_in_module, decoder.embed_tokens(tokens))


def advance(decoder: LSTMDecoder, x: Tensor, state: State, memory: Tensor, mask: Tensor) -> State:
    """Read the embeddings [B, K, E] of one token each."""
    hiddens, cells = [], []
    x = torch.cat([x, state[-1]], dim=2)
    for number, layer in enumerate(decoder.layers):
        before = state[number].flatten(0, 1), state[len(decoder.layers) + number].flatten(0, 1)
        hidden, cell = (y.unflatten(0, x.shape[:2]) for y in layer(x.flatten(0, 1), before))
        hiddens.append(hidden)
        cells.append(cell)
        if layer is not decoder.layers[-1]:
            x = dropout(decoder.dropout_out_module, hidden)
    scores = decoder.attention.input_proj(hidden) @ memory.mT
    context = scores.masked_fill(~mask[:, None], -math.inf).softmax(dim=2) @ memory
    output = decoder.attention.output_proj(torch.cat([context, hidden], dim=2)).tanh()
    return [*hiddens, *cells, dropout(decoder.dropout_out_module, output)]


def decode(model: LSTMModel, source: Sentences, target: Sentences) -> Tensor:
    """What the output layer reads [M, D], in the rows of `target.prefix_packing`."""
    decoder, k = model.decoder, target.group
    memory, mask, state = encode(model, source, k)
    # Longest first, so that those still running are the first rows.
    lengths = target.lengths.view(-1, k).amax(dim=1).cpu()
    tokens = target.shifted.unflatten(0, (-1, k)).mT
    packed = pack_padded_sequence(tokens, lengths, batch_first=True, enforce_sorted=False)
    memory, mask, *state = (x[packed.sorted_indices] for x in (memory, mask, *state))
    outputs = []
    for x in embed(decoder, packed.data).split(packed.batch_sizes.tolist()):
        if len(x) < len(memory):
            memory, mask, *state = (y[: len(x)] for y in (memory, mask, *state))
        state = advance(decoder, x, state, memory, mask)
        outputs.append(state[-1])
    packed = packed._replace(data=features(decoder, torch.cat(outputs)))
    grid, _ = pad_packed_sequence(packed, batch_first=True, total_length=tokens.size(1))
    return target.prefix_packing.pack(grid.transpose(1, 2).flatten(0, 1))


def features(decoder: LSTMDecoder, outputs: Tensor) -> Tensor:
    if not hasattr(decoder, "additional_fc"):
        return outputs
    return dropout(decoder.dropout_out_module, decoder.additional_fc(outputs))


def output_layer(decoder: LSTMDecoder) -> tuple[Tensor, Tensor | None]:
    """Its weight and bias."""
    if decoder.share_input_output_embed:
        return decoder.embed_tokens.weight, None
    return decoder.fc_out.weight, decoder.fc_out.bias
