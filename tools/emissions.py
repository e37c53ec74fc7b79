"""What single decays emit, from Geant4's decay module. Nothing is transported here.

Each nuclide gets one file, which `well.py` and `cascades.py` read. Files that exist are
kept, so a stopped run resumes.
"""

import json
import sys
from importlib.resources import files
from pathlib import Path

import geant4_pybind as g4
import numpy as np
from make_nuclides import OUTPUT as NUCLIDES

from gammasift.physics.chains import HALF_LIVES_S

RESOLVING_S = 10e-6
"""A daughter that lives for less than this decays within its parent's pulse."""
DECAYS = 20_000
# The decays whose weak lines lie among caesium's, and caesium.
MORE_DECAYS = dict.fromkeys(("Bi-214", "Ac-228", "Cs-134"), 300_000) | dict.fromkeys(
    ("Pb-214", "Tl-208", "Bi-212", "Pb-212", "Cs-137", "Ba-137m", "K-40", "Pa-234m"), 100_000
)
_KEPT = (22, 11, -11, 1000020040)
_LEAST_KEV = 10.0


class Vacuum(g4.G4VUserDetectorConstruction):
    def Construct(self) -> g4.G4PVPlacement:
        nothing = g4.G4NistManager.Instance().FindOrBuildMaterial("G4_Galactic")
        volume = g4.G4LogicalVolume(g4.G4Box("world", g4.km, g4.km, g4.km), nothing, "world")
        return g4.G4PVPlacement(None, g4.G4ThreeVector(), volume, "world", None, False, 0)


class Physics(g4.G4VModularPhysicsList):
    def __init__(self) -> None:
        super().__init__()
        self.SetVerboseLevel(0)
        for part in (g4.G4DecayPhysics, g4.G4EmStandardPhysics, g4.G4RadioactiveDecayPhysics):
            self.RegisterPhysics(part())


class Source(g4.G4VUserPrimaryGeneratorAction):
    def __init__(self) -> None:
        super().__init__()
        self.gun = g4.G4ParticleGun(1)

    def GeneratePrimaries(self, event: g4.G4Event) -> None:
        self.gun.GeneratePrimaryVertex(event)


class Recorder(g4.G4UserStackingAction):
    """Notes each particle and drops it; lets short-lived nuclei decay on, at rest."""

    def __init__(self) -> None:
        super().__init__()
        self.particles: list[tuple[int, int, float]] = []
        self.daughters: list[str] = []

    def ClassifyNewTrack(self, track: g4.G4Track) -> g4.G4ClassificationOfNewTrack:
        kind = track.GetDefinition()
        code = kind.GetPDGEncoding()
        if code in _KEPT:
            if (kev := track.GetKineticEnergy() / g4.keV) > _LEAST_KEV:
                self.particles.append((len(self.daughters) - 1, code, kev))
        elif track.GetParentID() == 0:
            self.daughters.append("")
            return g4.G4ClassificationOfNewTrack.fUrgent
        elif code > 1_000_000_000:
            self.daughters[-1] = _label(kind)
            if not kind.GetPDGStable() and kind.GetPDGLifeTime() < RESOLVING_S * g4.s:
                track.SetKineticEnergy(0.0)
                return g4.G4ClassificationOfNewTrack.fUrgent
        return g4.G4ClassificationOfNewTrack.fKill


def _label(ion: g4.G4ParticleDefinition) -> str:
    name = ion.GetParticleName()
    ground, _, level = name.partition("[")
    element = ground.rstrip("0123456789")
    return f"{element}-{ground[len(element) :]}{'m' * bool(level)}"


def _ion(data: Path, nuclide: str, half_life_s: float) -> g4.G4ParticleDefinition:
    """The state of this nucleus whose half-life is nearest."""
    element, mass = nuclide.rstrip("m").split("-")
    z = g4.G4NistManager.Instance().GetZ(element)
    states = [
        line.split()
        for line in (data / "ENSDFSTATE3.0" / "ENSDFSTATE.dat").read_text().splitlines()
        if line.split()[:2] == [str(z), mass] and float(line.split()[4]) > 0
    ]
    state = min(states, key=lambda one: abs(np.log(float(one[4]) * 0.693e-9 / half_life_s)))
    floating = g4.G4Ions.FloatLevelBase(state[3][-1]) if state[3] != "-" else None
    level = (float(state[2]) * g4.keV,) + ((floating,) if floating else ())
    return g4.G4IonTable.GetIonTable().GetIon(z, int(mass), *level)


def _half_lives_s() -> dict[str, float]:
    evaluated = json.loads((files("actigamma") / "data/lines_decay_2012.min.json").read_bytes())
    parents = json.loads(NUCLIDES.read_bytes())["nuclides"]
    names = [
        *HALF_LIVES_S,
        *parents,
        *(one for entry in parents.values() for one in entry["daughters"]),
    ]
    return {name: evaluated[name.replace("-", "")]["halflife"] for name in names}


def record_decays(data: Path, out: Path, part: int, parts: int) -> None:
    manager = g4.G4RunManagerFactory.CreateRunManager(g4.G4RunManagerType.Serial)
    manager.SetUserInitialization(Vacuum())
    manager.SetUserInitialization(Physics())
    source, recorder = Source(), Recorder()
    manager.SetUserAction(source)
    manager.SetUserAction(recorder)
    manager.Initialize()
    commands = g4.G4UImanager.GetUIpointer()
    commands.ApplyCommand("/process/had/rdm/thresholdForVeryLongDecayTime 1.0e+60 year")
    out.mkdir(parents=True, exist_ok=True)
    for seed, (nuclide, half_life_s) in list(enumerate(_half_lives_s().items(), 1))[part::parts]:
        if (path := out / f"{nuclide}.npz").exists():
            continue
        commands.ApplyCommand(f"/random/setSeeds {seed} {seed}")
        source.gun.SetParticleDefinition(_ion(data, nuclide, half_life_s))
        source.gun.SetParticleEnergy(0.0)
        source.gun.SetParticleCharge(0.0)
        recorder.particles, recorder.daughters = [], []
        manager.BeamOn(MORE_DECAYS.get(nuclide, DECAYS))
        decay, code, kev = np.array(recorder.particles).reshape(-1, 3).T
        arrays = {"decay": decay.astype(int), "code": code.astype(int), "kev": kev}
        np.savez(path, daughter=recorder.daughters, **arrays)
        print("wrote", nuclide, file=sys.stderr, flush=True)
