"""A model folder, and running its networks with ONNX Runtime."""

import os
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from gammasift.core.arrays import Floats, Numbers
from gammasift.core.checks import require
from gammasift.core.errors import InputError, naming_file
from gammasift.models.card import MODEL_FILE, Card, read_card

SHIPPED = Path(__file__).with_name("shipped")
_BATCH = 256
_MOST_BYTES = 1 << 30


class Network:
    def __init__(self, path: Path) -> None:
        self._path = path
        require(path.is_file(), f"not a model folder: it has no {path.name}")
        require(path.stat().st_size <= _MOST_BYTES, f"{path.name} is over 1 GiB")

    @cached_property
    def _session(self) -> Any:
        # ONNX Runtime reports to Microsoft unless this is set before it loads. On Windows the
        # call below is needed as well.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        providers = ["CPUExecutionProvider"]
        return onnxruntime.InferenceSession(self._path.read_bytes(), options, providers=providers)

    def __call__(self, output_shape: tuple[int, ...], /, **inputs: Numbers) -> Floats:
        """Inputs and output have the samples along their first axis; `output_shape` is one's."""
        samples = len(next(iter(inputs.values())))
        pieces = []
        try:
            for first in range(0, samples, _BATCH):
                rows = slice(first, first + _BATCH)
                batch = {name: np.ascontiguousarray(one[rows]) for name, one in inputs.items()}
                pieces.append(self._session.run(None, batch)[0])
            output = np.concatenate(pieces, dtype=np.float64)
            require(output.shape == (samples, *output_shape), "its output has the wrong shape")
            require(np.isfinite(output).all(), "an output is not a number")
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            cause = str(error).partition("\n")[0]
            raise InputError(f"{self._path} can't be run: {cause}") from error
        return output


class Model:
    def __init__(self, folder: Path, card: Card | None = None) -> None:
        """`card` stands in for one that is not written yet."""
        with naming_file(folder):
            self.folder, self.card = folder, card or read_card(folder)
        self._networks: dict[str, Network] = {}

    def network(self, file: str = MODEL_FILE) -> Network:
        if file not in self._networks:
            with naming_file(self.folder):
                self._networks[file] = Network(self.folder / file)
        return self._networks[file]


@cache
def shipped_model(method: str) -> Model:
    return Model(SHIPPED / method)
