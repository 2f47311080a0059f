// The little geometry that the page does itself, on GeoJSON.

export function boundsOf({ coordinates }) {
  const numbers = coordinates.flat(Infinity);
  const box = new maplibregl.LngLatBounds();
  for (let at = 0; at < numbers.length; at += 2) box.extend([numbers[at], numbers[at + 1]]);
  return box;
}

/** The corners of the box that reaches some metres beyond a geometry. */
export function widened(geometry, metres) {
  const around = (corner) => maplibregl.LngLatBounds.fromLngLat(corner, metres).toArray();
  const box = boundsOf(geometry);
  return {
    type: "MultiPoint",
    coordinates: [box.getSouthWest(), box.getNorthEast()].flatMap(around),
  };
}

/** The ground for some degrees around a polygon, with a hole for each of its parts. */
export function allBut({ type, coordinates }) {
  const parts = type === "Polygon" ? [coordinates] : coordinates;
  const [lon, lat] = centreOf({ coordinates });
  const [west, east, south, north] = [lon - 8, lon + 8, lat - 5, lat + 5];
  const around = [west, east, east, west, west].map((x, at) => [
    x,
    [2, 3].includes(at) ? north : south,
  ]);
  return { type: "Polygon", coordinates: [around, ...parts.map(([shell]) => shell.toReversed())] };
}

export const centreOf = (geometry) => boundsOf(geometry).getCenter().toArray();

export const point = (coordinates) => ({ type: "Point", coordinates });

/** From a position to another, or to the nearest point of a [west, south, east, north] box. */
export function metresBetween(position, [west, south, east = west, north = south]) {
  const from = maplibregl.LngLat.convert(position);
  const within = (value, low, high) => Math.min(Math.max(value, low), high);
  return from.distanceTo({
    lng: within(from.lng, west, east),
    lat: within(from.lat, south, north),
  });
}

export const collection = (features) => ({ type: "FeatureCollection", features });

export const feature = (geometry, properties = {}) => ({ type: "Feature", geometry, properties });

/** The compass direction from one [lon, lat] to another, in words. */
export function direction([lon, lat], [toLon, toLat]) {
  const angle = Math.atan2((toLon - lon) * Math.cos((lat * Math.PI) / 180), toLat - lat);
  const names = "north north-east east south-east south south-west west north-west".split(" ");
  return names.at(Math.round(angle / (Math.PI / 4)));
}
