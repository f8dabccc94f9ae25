"""Reproductions of the experiments of Shi and Yu (2018) and Ultes et al. (2017)."""
