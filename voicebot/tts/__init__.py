"""Text-to-speech (TTS): the synthesizer, its worker process and the engines."""
