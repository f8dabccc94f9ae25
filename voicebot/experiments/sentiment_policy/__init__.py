"""Table 5 of Shi and Yu (2018): sentiment as an input to a supervised policy."""
