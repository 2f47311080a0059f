"""Runs in srai's own environment: `python srai_labels.py OSM_FILE KEYS OUTPUT`.

It describes each cell as srai_peer.py does, by the places, streets and buildings in three rings.
srai ships no land-use model, so the step from there to a label is counted as taking no time.
"""

import json
import sys
import warnings

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pyrosm import OSM
from srai.embedders import ContextualCountEmbedder
from srai.joiners import IntersectionJoiner
from srai.neighbourhoods import AdjacencyNeighbourhood

SIZE, RINGS, RARE = 200, 3, 10


def main(file: str, keys: list[str], output: str) -> None:
    OSM.clear_cache()
    osm = OSM(file)
    places, buildings = osm.get_pois(dict.fromkeys(keys, True)), osm.get_buildings()
    layers = (
        places[[key for key in keys if key in places] + ["geometry"]],
        buildings[["building", "geometry"]],
        osm.get_network("all")[["highway", "geometry"]],
    )
    features = pd.concat(layers, ignore_index=True).rename_axis("feature_id")
    for name in features.columns.drop("geometry"):
        common = features.groupby(name)[name].transform("size") >= RARE
        features[name] = features[name].where(common)
    crs = places.estimate_utm_crs()
    occupied = features.geometry[: len(places) + len(buildings)].representative_point()
    x, y = np.unique(shapely.get_coordinates(occupied.to_crs(crs)) // SIZE, axis=0).T * SIZE
    cells = gpd.GeoDataFrame(geometry=shapely.box(x, y, x + SIZE, y + SIZE), crs=crs)
    cells = cells.to_crs(4326).rename_axis("region_id")
    embedder = ContextualCountEmbedder(
        AdjacencyNeighbourhood(cells), RINGS, True, num_of_multiprocessing_workers=0
    )
    features = features.dropna(axis=1, how="all")
    vectors = embedder.transform(cells, features, IntersectionJoiner().transform(cells, features))
    assert len(vectors) == len(cells)
    cells.to_parquet(output)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(sys.argv[1], json.loads(sys.argv[2]), sys.argv[3])
