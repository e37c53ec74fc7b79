"""The labels that can be reported, their categories, and what each is made of."""

import re
from collections.abc import Iterable, Mapping

from gammasift.core.errors import SettingError
from gammasift.core.results import NEUTRONS, SATURATED, UNKNOWN
from gammasift.physics.nuclides import activities_bq

_RADAI = {
    "NORM": "K-40 Ra-226 Th-232",
    "Medical": "Co-57 F-18 Tc-99m I-131 Tl-201 Cu-67 Sr-90 Lu-177 Xe-133",
    "Industrial": "Co-60 Cs-137 Ba-133 Ir-192 Am-241",
    "NuclearMaterial": "DU NatU RefinedU LEU HEU FGPu WGPu",
}
_UNCOMMON = {
    "Medical": "Ga-67 I-123 I-125 In-111 Mo-99 Ra-223 Sm-153",
    "Industrial": "Cd-109 Cs-134 Eu-152 Eu-154 Mn-54 Na-22 Se-75 Yb-169",
    "NuclearMaterial": "Np-237 Pu-238 U-233",
}
_RARE = {
    "NORM": "La-138 Lu-176 Pb-210 Rn-222 Th-228",
    "Medical": """Ac-225 As-72 At-211 Ba-131 Bi-213 Br-76 Ca-47 Cr-51 Cu-64 Er-169 Fe-59 Gd-153
        Ge-68 Hg-197m I-124 Lu-177m P-32 Pd-103 Rb-82 Re-186 Re-188 Sn-117m Tl-200 Tl-202 Y-90
        Zr-89""",
    "Industrial": """Ag-110m Au-198 Be-7 Bi-207 Br-82 Ce-139 Cf-252 Co-56 Co-58 Eu-155 Hg-203
        Ho-166m Kr-85 La-140 Mn-56 Na-24 Nb-94 Po-210 Rb-86 Sb-124 Sb-125 Sc-46 Sn-113 Ta-182
        Ti-44 Tl-204 W-187 Y-88 Zn-65 Zr-95""",
}


def _categories(group: dict[str, str]) -> dict[str, str]:
    return {label: category for category, labels in group.items() for label in labels.split()}


RADAI_LABELS = tuple(_categories(_RADAI))
CATEGORY = {
    **_categories(_RADAI),
    **_categories(_UNCOMMON),
    **_categories(_RARE),
    UNKNOWN: "Unknown",
    SATURATED: "Unknown",
    NEUTRONS: "Neutron",
}
PRIOR_WEIGHT = {
    **dict.fromkeys(RADAI_LABELS, 1.0),
    "Cu-67": 0.03,
    **dict.fromkeys(_categories(_UNCOMMON), 0.03),
    **dict.fromkeys(_categories(_RARE), 0.002),
}
"""How often a label is met in the field, roughly. It breaks near-ties between look-alikes."""

LIBRARIES = {
    "all": PRIOR_WEIGHT,
    # RADAI places each nuclear material in three masses, and so three times as often.
    "radai": {name: 1 if CATEGORY[name] == "NuclearMaterial" else 1 / 3 for name in RADAI_LABELS},
}

URANIUM_235_PERCENT = {"DU": 0.2, "NatU": 0.72, "RefinedU": 0.72, "LEU": 4.0, "HEU": 90.0}
PLUTONIUM_PERCENT = {
    "WGPu": {"Pu-238": 0.01, "Pu-239": 93.6, "Pu-240": 6.0, "Pu-241": 0.14, "Am-241": 0.25},
    "FGPu": {"Pu-238": 0.08, "Pu-239": 85.0, "Pu-240": 13.0, "Pu-241": 0.7, "Am-241": 1.2},
}
"""By mass, twenty years after separation."""


def library_weights(name: str) -> Mapping[str, float]:
    if name.lower() not in LIBRARIES:
        raise SettingError(f"no library is called {name!r}; choose from {', '.join(LIBRARIES)}")
    return LIBRARIES[name.lower()]


def composition_bq(label: str) -> dict[str, float]:
    """Relative activities of the parents in a source with this label."""
    if label in PLUTONIUM_PERCENT:
        return activities_bq(PLUTONIUM_PERCENT[label])
    if label not in URANIUM_235_PERCENT:
        return {label: 1.0}
    percent = URANIUM_235_PERCENT[label]
    parents = activities_bq({"U-234": percent / 130, "U-235": percent, "U-238": 100 - percent})
    if label == "NatU":  # never refined, so both chains are whole
        parents |= {"Ra-226": parents["U-238"], "Ac-227": parents["U-235"]}
    return parents


def canonical_label(text: str, among: Iterable[str] = CATEGORY) -> str:
    """Accept "cs137", "137Cs" or "99mTc" for "Cs-137" and "Tc-99m"."""
    key = re.sub(r"[\s_-]", "", text).lower()
    for label in among:
        element, _, mass = label.lower().partition("-")
        if key in (element + mass, mass + element):
            return label
    raise SettingError(f"no nuclide is called {text!r}; labels are spelt like Cs-137 or HEU")
