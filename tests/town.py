"""A made-up town, 3 km across: shops in the east, offices in the north, parks and homes else."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

WEST, SOUTH, WIDTH, HEIGHT = 10.0, 50.0, 0.042, 0.027
SHOPS = "Supermarket", "Clothing Store", "Bakery", "Shoe Store", "Department Store", "Drugstore"
DISTRICTS = {
    (1, 0): (
        "Retail",
        [*(f"Shop > {shop}" for shop in SHOPS), "Food > Cafe", "Travel > Parking"],
    ),
    (1, 1): ("Commercial", ["Work > Office", "Work > Bank", "Food > Cafe", "Travel > Bus Stop"]),
    (0, 1): ("Open Space", ["Outdoors > Park", "Outdoors > Playground", "Outdoors > Garden"]),
    (0, 0): ("Residential", ["Residence > Home (private)", "Learning > School", "Nightlife > Bar"]),
}


@dataclass
class Town:
    places: Path
    checkins: Path
    labels: Path
    place_records: list
    checkin_records: list

    @property
    def inputs(self):
        return [self.places, self.checkins, "--labels", self.labels]

    @property
    def counted(self):
        """The check-ins that are not at a home."""
        homes = {place["id"] for place in self.place_records if "Home" in place["category"]}
        return [visit for visit in self.checkin_records if visit["place_id"] not in homes]


def build_town(folder, places=1200, checkins=20_000):
    random = np.random.default_rng(7)
    place_records = []
    for number, (u, v) in enumerate(random.random((places, 2))):
        _, categories = DISTRICTS[int(u * 2), int(v * 2)]
        position = {"lon": round(WEST + u * WIDTH, 6), "lat": round(SOUTH + v * HEIGHT, 6)}
        category = str(random.choice(categories))
        place_records.append(
            {"id": f"p{number}", **position, "category": category, "name": f"Place {number}"}
        )
    times = np.datetime64("2025-03-01T00:00:00") + random.integers(0, 60 * 86_400, checkins)
    checkin_records = [
        {"place_id": f"p{place}", "user_id": f"visitor-{user}", "time": f"{time}Z"}
        for place, user, time in zip(
            (random.random(checkins) ** 2 * places).astype(int),
            random.integers(0, 900, checkins),
            times,
            strict=True,
        )
    ]
    town = Town(
        *(folder / name for name in ("places.csv", "checkins.csv", "labels.geojson")),
        place_records,
        checkin_records,
    )
    write_csv(town.places, place_records)
    write_csv(town.checkins, checkin_records)
    features = [_district(*corner, use) for corner, (use, _) in DISTRICTS.items()]
    town.labels.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return town


def write_csv(path, records):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(records[0]))
        writer.writeheader()
        writer.writerows(records)
    return path


def _district(column, row, land_use):
    corners = [(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]
    ring = [[WEST + (column + u) * WIDTH / 2, SOUTH + (row + v) * HEIGHT / 2] for u, v in corners]
    geometry = {"type": "Polygon", "coordinates": [ring]}
    return {"type": "Feature", "geometry": geometry, "properties": {"land_use": land_use}}
