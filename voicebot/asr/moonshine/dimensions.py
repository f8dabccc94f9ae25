"""The dimensions of the Moonshine base network."""

LAYER_COUNT, HEAD_COUNT, HEAD_SIZE, HIDDEN_SIZE = 8, 8, 52, 416
# These encoder layers retain prosody. Later layers encode mostly lexical content.
EARLY_LAYERS = (1, 4)
