"""`--arch rnnsearch`: the paper's recurrent translator, on fairseq's attentional LSTM."""

from argparse import Namespace

from fairseq.models import lstm, register_model_architecture


@register_model_architecture("lstm", "rnnsearch")
def rnnsearch(args: Namespace) -> None:
    # fairseq's LSTM is 512 wide already.
    for name, value in {"encoder_bidirectional": True, "dropout": 0.0}.items():
        setattr(args, name, getattr(args, name, value))
    lstm.base_architecture(args)
