"""Table 3 of Ultes et al. (2017): Interaction Quality as the reward, in other domains."""
