"""Automatic speech recognition (ASR): the protocols, N-best rescoring and the engines."""
