"""The two architectures, and the soft decoding that they learn through."""
