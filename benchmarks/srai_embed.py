"""Runs in srai's own environment: `python srai_embed.py FOLDER NAME...` embeds FOLDER's cells."""

import sys
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
from srai.embedders import ContextualCountEmbedder
from srai.joiners import IntersectionJoiner
from srai.neighbourhoods import AdjacencyNeighbourhood


def read(path: Path, index: str) -> gpd.GeoDataFrame:
    rows = pd.read_parquet(path)
    shapes = gpd.GeoSeries.from_wkb(rows.pop("wkb"), crs=4326)
    return gpd.GeoDataFrame(rows, geometry=shapes).rename_axis(index)


def main(folder: Path, names: list[str]) -> None:
    regions = read(folder / "regions.parquet", "region_id")
    features = read(folder / "features.parquet", "feature_id")
    joint = IntersectionJoiner().transform(regions, features)
    neighbourhood = AdjacencyNeighbourhood(regions)
    for name in names:
        embedder = ContextualCountEmbedder(
            neighbourhood,
            neighbourhood_distance=3,
            concatenate_vectors=name == "rings 3",
            count_subcategories=True,
            num_of_multiprocessing_workers=0,
        )
        table = embedder.transform(regions, features, joint).loc[regions.index]
        table = table[sorted(table.columns)].astype(np.float32)
        table.to_parquet(folder / f"{name}.embedding", index=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
