"""The natural decay chains and caesium's: who follows whom, and how soon."""

_MINUTE, _HOUR, _DAY, _YEAR = 60.0, 3600.0, 86_400.0, 3.15576e7

# Half-lives in seconds, in the order of decay.
# Po-212 lives for 0.3 us, and is part of Bi-212's pulse. Branches under 1.5% are left out.
CHAINS = {
    "K-40": {"K-40": 1.248e9 * _YEAR},
    "U-238": {
        "U-238": 4.468e9 * _YEAR,
        "Th-234": 24.1 * _DAY,
        "Pa-234m": 1.159 * _MINUTE,
        "U-234": 2.455e5 * _YEAR,
        "Th-230": 7.54e4 * _YEAR,
        "Ra-226": 1600 * _YEAR,
        "Rn-222": 3.8235 * _DAY,
        "Po-218": 3.098 * _MINUTE,
        "Pb-214": 26.8 * _MINUTE,
        "Bi-214": 19.9 * _MINUTE,
        "Po-214": 164.3e-6,
        "Pb-210": 22.2 * _YEAR,
        "Bi-210": 5.012 * _DAY,
        "Po-210": 138.4 * _DAY,
    },
    "Th-232": {
        "Th-232": 1.4e10 * _YEAR,
        "Ra-228": 5.75 * _YEAR,
        "Ac-228": 6.15 * _HOUR,
        "Th-228": 1.912 * _YEAR,
        "Ra-224": 3.63 * _DAY,
        "Rn-220": 55.6,
        "Po-216": 0.145,
        "Pb-212": 10.64 * _HOUR,
        "Bi-212": 60.55 * _MINUTE,
        "Tl-208": 3.053 * _MINUTE,
    },
    "U-235": {
        "U-235": 7.04e8 * _YEAR,
        "Th-231": 25.52 * _HOUR,
        "Pa-231": 3.276e4 * _YEAR,
        "Ac-227": 21.77 * _YEAR,
        "Th-227": 18.7 * _DAY,
        "Ra-223": 11.43 * _DAY,
        "Rn-219": 3.96,
        "Po-215": 1.781e-3,
        "Pb-211": 36.1 * _MINUTE,
        "Bi-211": 2.14 * _MINUTE,
        "Tl-207": 4.77 * _MINUTE,
    },
    "Cs-134": {"Cs-134": 2.065 * _YEAR},
    "Cs-137": {"Cs-137": 30.08 * _YEAR, "Ba-137m": 2.552 * _MINUTE},
}
HALF_LIVES_S = {name: life_s for chain in CHAINS.values() for name, life_s in chain.items()}
BRANCHES = ("Tl-208", "Ba-137m")
"""The members that only some atoms pass through."""
