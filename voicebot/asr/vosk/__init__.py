"""The Vosk recognizer, biased by a grammar."""
