"""Tokenization, number words and phonetic matching."""
