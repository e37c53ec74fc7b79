"""Measured spectra and event files. benchmarks/identification.py scores them all."""

import pytest

from gammasift import identify_runs, search_runs
from gammasift.pipelines.identifying import Identifier

LIBRA = "listmode/compass_csv_NaI_LIBRA"
GAMMA_1S = "spectra/NaI_Gamma1S_63x63_lab"


@pytest.mark.parametrize(
    ("name", "behind", "labels"),
    [
        (
            "spectra/HPGe_GEM20_lab/m08085_mix09.n42",
            "spectra/HPGe_GEM20_lab/Bckg_15.n42",
            {"Ti-44", "Cs-137", "Eu-152", "Am-241"},
        ),
        (f"{GAMMA_1S}/Point_5cm_Na-22.n42", f"{GAMMA_1S}/Fon_zakr_kr_voda_13.n42", {"Na-22"}),
        ("spectra/CsI_Radiacode_ckuethe/Ba133_a+Eu152_b.xml", None, {"Ba-133", "Eu-152"}),
        ("spectra/HPGe_Cs134_Cs137_InterSpec/EX1_Cs134_Cs137.n42", None, {"Cs-134", "Cs-137"}),
        ("spectra/LaBr3_insitu_BDX/BDF.cnf", None, set()),
        ("listmode/ortec_lis/sample_Ba-133.Lis", None, {"Ba-133"}),
    ],
)
def test_measured_spectra(outside, name, behind, labels):
    (result,) = identify_runs(outside(name), background=behind and outside(behind))
    assert set(result.labels) == labels


@pytest.mark.parametrize("label", ["Co-60", "Cs-137", "Na-22"])
def test_digitiser_runs_are_calibrated_and_named(outside, label):
    def first_file(run):
        return min(outside(f"{LIBRA}/run1_{run}").glob("*.CSV"))

    sample, behind = first_file(label.replace("-", "")), first_file("background")
    assert identify_runs(sample, background=behind, calibration="auto")[0].labels == (label,)


def test_raw_lanthanum_bromide_does_not_name_its_own_activity(outside):
    file = outside("listmode/compass_bin_LaBr3/DataR_run0.BIN")
    first, second = Identifier(calibration="auto").identify_file(str(file))
    assert "can't be found" in str(first)
    assert (second.labels, second.detector.material) == ((), "labr3")


def test_a_wrong_stored_scale_is_corrected(outside):
    (result,) = identify_runs(outside("spectra/HPGe_GEM20_lab/Th228--BadCalibre.n42"))
    assert result.labels == ("Th-228",)
    assert "was corrected" in result.notes[-1]


def test_the_airborne_survey_is_calibrated_and_quiet(outside):
    file = next(outside("surveys/NaI_4x4x16_airborne_IRIS").glob("*.csv"))
    (result,) = search_runs(file, calibration="auto")
    assert len(result.alarms) + len(result.throughout) <= 1


def test_barium_is_present_throughout_the_ortec_list(outside):
    (result,) = search_runs(outside("listmode/ortec_lis/sample_Ba-133.Lis"))
    assert ([one.label for one in result.throughout], result.alarms) == (["Ba-133"], ())
