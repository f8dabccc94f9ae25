"""The study apps for participants, Wizard of Oz operators and raters."""
