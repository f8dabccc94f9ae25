"""The command-line interface. Commands defer slow imports until they run."""
