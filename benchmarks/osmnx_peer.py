"""Walking catchments as a user of osmnx and NetworkX makes them."""

import re
from pathlib import Path

import networkx as nx
import numpy as np
import osmium
import osmnx as ox
import pandas as pd
import shapely
from osmnx._overpass import _get_network_filter


def walk_xml(file: Path, xml: Path) -> Path:
    """What Overpass would answer to osmnx's own query for `network_type="walk"`.

    An extract lacks some nodes of the ways that leave it, so those ways are cut there.
    """
    barred = re.findall(r'\["([^"]+)"!~"([^"]+)"\]', _get_network_filter("walk"))
    nodes, ways = {}, []
    reader = osmium.FileProcessor(file).with_locations()
    for way in reader.with_filter(osmium.filter.KeyFilter("highway")):
        if way.is_way() and not any(re.search(no, way.tags.get(key, "")) for key, no in barred):
            ways.append([])
            for node in way.nodes:
                if node.location.valid():
                    nodes[node.ref] = node.lon, node.lat
                    ways[-1].append(node.ref)
                else:
                    ways.append([])
    with osmium.SimpleWriter(xml, overwrite=True) as writer:
        for number, location in nodes.items():
            writer.add_node(osmium.osm.mutable.Node(id=number, location=location))
        for number, refs in enumerate((refs for refs in ways if len(refs) > 1), 1):
            writer.add_way(osmium.osm.mutable.Way(id=number, nodes=refs, tags={"highway": "road"}))
    return xml


class Walks:
    def __init__(self, xml: Path) -> None:
        self.graph = ox.project_graph(ox.graph_from_xml(xml, bidirectional=True))
        self.nodes, edges = ox.graph_to_gdfs(self.graph)
        self.crs = edges.crs
        once = edges.reset_index().query("u < v or (u == v and reversed == False)")
        self._ends = [self.nodes.index.get_indexer(once[end]) for end in "uv"]
        self._lines, self._lengths = once.geometry.to_numpy(), once["length"].to_numpy()

    def junctions(self, count: int, seed: int = 0) -> pd.DataFrame:
        """Sites at which neither side's way of getting to the street matters."""
        points = self.nodes.geometry.sample(count, replace=True, random_state=seed).to_crs(4326)
        return pd.DataFrame({"node": points.index, "lon": points.x.array, "lat": points.y.array})

    def counts(self, sites: pd.DataFrame, places: pd.DataFrame, metres: float) -> list[pd.Series]:
        """osmnx's recipe: the streets within reach, widened into a polygon; then its places."""
        x, y = self._projected(sites)
        index, found = shapely.STRtree(shapely.points(*self._projected(places))), []
        for node in ox.nearest_nodes(self.graph, x, y):
            walked = self._walked(node, metres)
            lines = self._lines[np.maximum(*(walked[end] for end in self._ends)) <= metres]
            area = shapely.union_all(shapely.buffer(lines, 40, quad_segs=2))
            found.append(places["category"].iloc[index.query(area, "contains")].value_counts())
        return found

    def street_lengths(self, nodes: pd.Series, shapes: np.ndarray, metres: float) -> np.ndarray:
        """By site: the street that NetworkX reaches, that lies in a shape, and that does both."""
        pieces = np.ceil(self._lengths / 10).clip(1).astype(int)
        edge = np.repeat(np.arange(len(pieces)), pieces)
        share = (np.arange(len(edge)) - (pieces.cumsum() - pieces)[edge] + 0.5) / pieces[edge]
        middles = shapely.line_interpolate_point(self._lines[edge], share, normalized=True)
        (x, y), lengths, found = shapely.get_coordinates(middles).T, self._lengths[edge], []
        for node, shape in zip(nodes, shapes, strict=True):
            start, end = (self._walked(node, metres)[ends[edge]] for ends in self._ends)
            reached = np.minimum(start + share * lengths, end + (1 - share) * lengths) <= metres
            inside = shapely.contains_xy(shape, x, y)
            found.append(np.array([reached, inside, reached & inside]) @ (lengths / pieces[edge]))
        return np.array(found)

    def _walked(self, node: int, metres: float) -> np.ndarray:
        near = nx.single_source_dijkstra_path_length(self.graph, node, metres, "length")
        walked = np.full(len(self.nodes), np.inf)
        walked[self.nodes.index.get_indexer(list(near))] = list(near.values())
        return walked

    def _projected(self, rows: pd.DataFrame) -> np.ndarray:
        points = shapely.multipoints(rows[["lon", "lat"]].to_numpy())
        return shapely.get_coordinates(ox.projection.project_geometry(points, to_crs=self.crs)[0]).T
