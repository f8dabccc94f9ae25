"""The results that the two papers report, for comparison in the result tables."""

# Shi and Yu (2018), Table 5: weighted F1 and dialog accuracy.
SUPERVISED_SCORES = {
    "plain": (0.4198, 0.0605),
    "dialogic": (0.4190, 0.0579),
    "sentiment": (0.4261, 0.0655),
}

# Shi and Yu (2018), Table 6: success after 10,000 dialogs.
CONVERGED_SUCCESS_RATES = {"baseline": 0.924, "srrs": 0.938, "srrp": 0.941, "srrip": 0.943}

# Ultes et al. (2017), Table 3: success, IQ and turns, each with the rewards ts and iq.
_TABLE_3 = {
    ("CamRestaurants", 0.0): (0.98, 0.98, 3.88, 3.96, 4.37, 4.34),
    ("CamRestaurants", 0.15): (0.86, 0.85, 3.51, 3.76, 5.21, 4.93),
    ("CamRestaurants", 0.3): (0.84, 0.76, 3.34, 3.46, 5.73, 5.54),
    ("CamHotels", 0.0): (0.97, 0.96, 3.02, 3.32, 5.74, 5.79),
    ("CamHotels", 0.15): (0.79, 0.66, 2.69, 3.21, 7.27, 6.53),
    ("CamHotels", 0.3): (0.62, 0.55, 2.13, 2.72, 8.81, 7.87),
    ("SFRestaurants", 0.0): (0.93, 0.93, 2.88, 3.36, 6.31, 5.57),
    ("SFRestaurants", 0.15): (0.58, 0.65, 2.5, 3.25, 8.03, 6.62),
    ("SFRestaurants", 0.3): (0.46, 0.41, 2.17, 2.71, 9.13, 7.95),
    ("SFHotels", 0.0): (0.94, 0.93, 3.1, 3.36, 5.66, 5.92),
    ("SFHotels", 0.15): (0.71, 0.67, 2.61, 3.07, 7.0, 6.73),
    ("SFHotels", 0.3): (0.51, 0.5, 2.29, 2.77, 8.94, 8.64),
    ("Laptops6", 0.0): (0.85, 0.89, 2.68, 3.11, 7.01, 6.15),
    ("Laptops6", 0.15): (0.59, 0.63, 2.12, 2.97, 9.04, 6.72),
    ("Laptops6", 0.3): (0.45, 0.41, 2.1, 2.52, 9.11, 8.09),
    ("TV", 0.0): (0.92, 0.86, 3.08, 3.42, 5.84, 5.76),
    ("TV", 0.15): (0.85, 0.78, 2.85, 3.44, 6.78, 5.88),
    ("TV", 0.3): (0.69, 0.68, 2.77, 3.06, 7.2, 6.75),
}
DOMAINS = tuple(dict.fromkeys(domain for domain, _ in _TABLE_3))
SLOT_FILLING_SCORES = {
    (*cell, reward): scores[column::2]
    for cell, scores in _TABLE_3.items()
    for column, reward in enumerate(("ts", "iq"))
}
