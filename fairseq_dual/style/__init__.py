"""Unpaired style transfer: the round trip, within one language and with no pairs at all."""
