"""Naming nuclides in measured spectra, and in Sandia's computed ones, with no options.

Run: python benchmarks/identification.py [measured] [shifted] [raw] [backgrounds] [gadras] [speed]
Add -v to list every miss.
"""

import csv
import re
import sys
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
from gadras import data_file
from scenarios import in_parallel
from speed import GAMMASIFT, measure

from gammasift import InputError, Waterfall, identify_runs, read
from gammasift.core.data import Recording
from gammasift.physics.labels import CATEGORY
from gammasift.pipelines.spectra import in_kev
from gammasift.stats.intervals import proportion_interval

DEVELOPMENT = ("CsI_Radiacode_ckuethe", "HPGe_GEM20_lab", "NaI_Gamma1S_63x63_lab", "NaI_insitu_AIX")
GADRAS_SETS = ("hpge", "czt", "labr3", "nai_r500", "nai_3x1", "csi_radiacode")
SHIFTS = (-0.05, -0.024, 0.024, 0.05)
THINNINGS = (1, 0.5, 0.2, 0.1, 0.03, 0.01)
SOURCE_COUNTS = 10_000
TIMED = (
    (
        "HPGe, 16,384 channels, with a background",
        "spectra/HPGe_LBNL/1110C_NAA_cave_pottery.Spe",
        "spectra/HPGe_LBNL/1110C_NAA_cave_background_May_2017.spe",
    ),
    (
        "NaI, 8,192 channels, background inside: the largest file",
        "spectra/AtomSpectra/KCl_v_domike.xml",
    ),
    ("LaBr3, 1,024 channels, only background", "spectra/LaBr3_insitu_BDX/BDF.cnf"),
    (
        "Pocket CsI, 256 channels",
        "spectra/CsI_Radiacode101_SURO/30_spectrum_EG_3X_source_Co-60.xml",
    ),
    ("CsI, raw channels, `--calibration auto`", "spectra/CsI_Kromek_D3S/SGM102432.spe"),
)

_FREE = {"K-40", "Ra-226", "Th-232", "La-138"}
_SAME = {
    "Rn-222": "Ra-226",
    "Th-228": "Th-232",
    **dict.fromkeys(("DU", "NatU", "RefinedU", "LEU", "HEU", "U-235", "U-238"), "U"),
    **dict.fromkeys(("WGPu", "FGPu", "Pu-239"), "Pu"),
}
_GADRAS_TRUTH = {
    "Am241Li": ["Am-241"],
    "Uore": ["U", "Ra-226"],
    "Tl201wTl202": ["Tl-201"],
    "Tl201woTl202": ["Tl-201"],
}


def manifest():
    with data_file("manifest.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def _set(labels):
    return {_SAME.get(label, label) for label in labels}


def outcome(result, truth):
    """ "right", "wrong", or "can't" where nothing false is named and the result says why."""
    named, wanted = _set(result.labels), _set(truth)
    if named - wanted - _FREE:
        return "wrong"
    if wanted <= named:
        return "right"
    says_so = any(note.startswith("can't") for note in result.notes)
    return "can't" if says_so or (result.unexplained and not result.labels) else "wrong"


def _told(name, verdict, result):
    if "-v" in sys.argv and verdict != "right":
        print(f"{verdict}: {name}: {', '.join(result.labels)}; {result.unexplained_kev[:4]}")
    return verdict


def _pair(row):
    sample = read(data_file(row["path"]))[0]
    if row["background"] == "embedded":
        return sample, sample.background
    return sample, read(data_file(row["background"]))[0]


def _altered(recording, shift=0.0, share=1.0, seed=0):
    spectrum = in_kev(recording)
    counts = spectrum.counts
    if share < 1:
        counts = np.random.default_rng(seed).binomial(counts.round().astype(int), share)
    live_s = np.array([spectrum.live_s * share])
    rows = Waterfall(counts[None], np.append(0, live_s), spectrum.edges * (1 + shift), live_s)
    return Recording(lambda: iter([rows]), description=recording.description)


def _scored(case):
    row, shift, calibration = case
    sample, background = _pair(row)
    if shift:
        sample, background = _altered(sample, shift), _altered(background, shift)
    try:
        result = identify_runs(sample, background=background, calibration=calibration)[0]
    except InputError:
        return "can't"
    return _told(f"{row['path']} {shift:+}", outcome(result, row["nuclides"].split(";")), result)


def _rate(count, total):
    low, high = proportion_interval(count, total)
    return f"{count}/{total} | {count / total:.3f} ({low:.2f}-{high:.2f})"


def _scored_rows():
    return [row for row in manifest() if row["scored"] == "yes"]


def measured():
    rows, by_detector = _scored_rows(), defaultdict(list)
    for row, verdict in zip(
        rows, in_parallel(_scored, [(one, 0, None) for one in rows]), strict=True
    ):
        by_detector[row["path"].split("/")[1]].append(verdict == "right")
    print("| Detector | Used in development | Right | Share |\n|---|---|---|---|")
    for name, right in by_detector.items():
        used = "yes" if name in DEVELOPMENT else "no"
        print(f"| {name} | {used} | {_rate(sum(right), len(right))} |")
    held_out = [
        one for name, right in by_detector.items() if name not in DEVELOPMENT for one in right
    ]
    print(f"| Held out | no | {_rate(sum(held_out), len(held_out))} |")
    print(f"| All | | {_rate(sum(map(sum, by_detector.values())), len(rows))} |")
    print(
        f"| Mean of detectors | | | {np.mean([np.mean(one) for one in by_detector.values()]):.3f} |"
    )


def _three_ways(cases):
    print("| Scale | Right | Says it can't | Wrong | Share wrong |\n|---|---|---|---|---|")
    for name, shift, calibration in cases:
        count = Counter(in_parallel(_scored, [(one, shift, calibration) for one in _scored_rows()]))
        cannot = count["can't"]
        print(
            f"| {name} | {count['right']} | {cannot} | {_rate(count['wrong'], count.total())} |",
            flush=True,
        )


def shifted():
    _three_ways(
        [(f"{shift:+.1%}" if shift else "As stored", shift, None) for shift in (0, *SHIFTS)]
    )


def raw():
    _three_ways([("Ignored, with `--calibration auto`", 0, "auto")])


def _background(case):
    row, share, seed = case
    result = identify_runs(_altered(read(data_file(row["path"]))[0], share=share, seed=seed))[0]
    is_man_made = any(CATEGORY[label] != "NORM" for label in result.labels)
    verdict = (
        "man-made" if is_man_made else "other" if result.labels or result.unexplained else "right"
    )
    return _told(f"{row['path']} x{share}", verdict, result)


def backgrounds():
    """Those whose note says that they hold Co-60 or Cs-137 are not clean."""
    rows = [
        row
        for row in manifest()
        if row["nuclides"] == "background"
        and row["path"].startswith(("spectra", "formats"))
        and "holds" not in row["note"]
        and read(data_file(row["path"]))[0].calibration
    ]
    cases = [
        (row, share, seed)
        for row in rows
        for share in THINNINGS
        for seed in range(1 + 2 * (share < 1))
    ]
    count = Counter(in_parallel(_background, cases))
    print(f"{len(rows)} backgrounds, and thinned copies:")
    print(f"| A man-made nuclide is named | {_rate(count['man-made'], len(cases))} |")
    print(f"| A natural source or an unexplained peak is | {_rate(count['other'], len(cases))} |")


def _gadras_set(name):
    """Each spectrum is thinned, with its share of background, to `SOURCE_COUNTS` net counts."""
    table = dict(np.load(data_file(f"reference/gadras_{name}.npz")))
    *names, _ = table["names"].tolist()
    edges_kev, counts, live_s = (
        table["edges_keV"].astype(float),
        table["counts"],
        table["live_time_s"],
    )

    def spectrum(values, seconds):
        return Waterfall(
            values[None], np.array([0.0, seconds]), edges_kev, np.array([seconds], float)
        )

    background, outcomes = spectrum(counts[-1], live_s[-1]), []
    for index, entry in enumerate(names):
        net = counts[index].sum() - counts[-1].sum() * live_s[index] / live_s[-1]
        share = min(SOURCE_COUNTS / max(net, 1), 1)
        thinned = np.random.default_rng((1, index)).binomial(counts[index].astype(int), share)
        result = identify_runs(spectrum(thinned, live_s[index] * share), background=background)[0]
        stem = entry.split("_")[0]
        truth = _GADRAS_TRUTH.get(stem, [re.sub(r"(\D+)(\d.*)", r"\1-\2", stem)])
        if stem == "Tl201wTl202":
            result = replace(
                result, nuclides=tuple(x for x in result.nuclides if x.label != "Tl-202")
            )
        listed = _set(x for one in result.nuclides for x in (one.label, *one.alternatives))
        outcomes.append(
            (_told(f"{name} {entry}", outcome(result, truth), result), _set(truth) <= listed)
        )
    return outcomes


def gadras():
    print("| Set | Right | Share | Odd entries only | Named or an alternative | Says it can't |")
    print("|---|---|---|---|---|---|")
    for name, outcomes in zip(GADRAS_SETS, in_parallel(_gadras_set, GADRAS_SETS), strict=True):
        verdicts, listed = zip(*outcomes, strict=True)
        odd, cannot = np.mean([one == "right" for one in verdicts[1::2]]), verdicts.count("can't")
        right = _rate(verdicts.count("right"), len(verdicts))
        print(f"| {name} | {right} | {odd:.2f} | {np.mean(listed):.2f} | {cannot} |")


def speed():
    """The largest spectra by channels and by bytes, and the slowest kinds."""
    print("| Whole process | CPU s | Peak MB |\n|---|---|---|")
    for name, sample, *behind in TIMED:
        options = [one for path in behind for one in ("--background", data_file(path))]
        options += ["--calibration", "auto"] * ("auto" in name)
        measure(name, *GAMMASIFT, "identify", data_file(sample), *options)
    measure("Only reading the first: `gammasift info`", *GAMMASIFT, "info", data_file(TIMED[0][1]))


if __name__ == "__main__":
    parts = (measured, shifted, raw, backgrounds, gadras, speed)
    for part in [one for one in parts if one.__name__ in sys.argv] or parts:
        part()
        print(flush=True)
