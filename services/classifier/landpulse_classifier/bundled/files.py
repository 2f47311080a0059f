"""The bundled model's files: one for each network and each set of trees, and one for the rest."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from landpulse_classifier.bundled.model import INPUTS, BundledModel, Member, Predictor
from landpulse_classifier.learners.boosting import Trees
from landpulse_classifier.learners.network import Network
from landpulse_classifier.storage import freeze, thaw
from landpulse_classifier.trees.geotrees import Taxonomy

__all__ = ["FOLDER", "PARTS", "bundled_model", "save_bundled"]

FOLDER = Path(__file__).with_name("data")
PARTS = BundledModel, Member, Predictor, Network, Trees, Taxonomy


@cache
def bundled_model(folder: Path = FOLDER) -> BundledModel:
    def read(file: Path) -> Any:
        return thaw(file.read_bytes(), PARTS)

    model = read(folder / "model.zip")
    members = [
        replace(member, predictors=[Predictor(*map(read, pair)) for pair in _files(folder, number)])
        for number, member in enumerate(model.members, 1)
    ]
    return replace(model, members=members)


def save_bundled(model: BundledModel, folder: Path = FOLDER) -> None:
    for number, member in enumerate(model.members, 1):
        for (network, trees), part in zip(_files(folder, number), member.predictors, strict=True):
            network.write_bytes(freeze(part.network))
            trees.write_bytes(freeze(part.trees))
    rest = replace(model, members=[replace(member, predictors=[]) for member in model.members])
    (folder / "model.zip").write_bytes(freeze(rest))


def _files(folder: Path, member: int) -> list[list[Path]]:
    return [[folder / f"{member}-{n}-{part}.zip" for part in ("network", "trees")] for n in INPUTS]
