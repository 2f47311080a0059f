"""Runs in srai's own environment: `python srai_counts.py OSM_FILE KEYS` does the job of osm.py."""

import json
import sys
import time
import warnings

import geopandas as gpd
import numpy as np
import shapely
from pyrosm import OSM
from srai.embedders import ContextualCountEmbedder
from srai.joiners import IntersectionJoiner
from srai.neighbourhoods import AdjacencyNeighbourhood

SIZE, RINGS = 200, 3


def main(file: str, keys: list[str]) -> None:
    OSM.clear_cache()
    places = OSM(file).get_pois(dict.fromkeys(keys, True))
    places = places[[key for key in keys if key in places] + ["geometry"]].rename_axis("feature_id")
    crs = places.estimate_utm_crs()
    points = shapely.get_coordinates(places.to_crs(crs).representative_point())
    x, y = np.unique(points // SIZE, axis=0).T * SIZE
    cells = gpd.GeoDataFrame(geometry=shapely.box(x, y, x + SIZE, y + SIZE), crs=crs)
    cells = cells.to_crs(4326).rename_axis("region_id")
    embedder = ContextualCountEmbedder(
        AdjacencyNeighbourhood(cells), RINGS, True, num_of_multiprocessing_workers=0
    )
    counts = embedder.transform(cells, places, IntersectionJoiner().transform(cells, places))
    assert len(counts) == len(cells)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for _ in range(3):
        main(sys.argv[1], json.loads(sys.argv[2]))
        print(time.time())
