"""Figures 1 and 2 and Table 6 of Shi and Yu (2018): sentiment as the reward."""
