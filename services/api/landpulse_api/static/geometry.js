// The little geometry that the page does itself, on GeoJSON polygons.

export function boundsOf({ coordinates }) {
  const bounds = new maplibregl.LngLatBounds();
  const numbers = coordinates.flat(Infinity);
  for (let i = 0; i < numbers.length; i += 2) bounds.extend([numbers[i], numbers[i + 1]]);
  return bounds;
}

export const metresBetween = (a, b) =>
  maplibregl.LngLat.convert(a).distanceTo(maplibregl.LngLat.convert(b));

export const collection = (features) => ({ type: "FeatureCollection", features });

export const feature = (geometry, properties = {}) => ({ type: "Feature", geometry, properties });

/** The compass direction from one [lon, lat] to another, in words. */
export function direction([lon, lat], [toLon, toLat]) {
  const angle = Math.atan2((toLon - lon) * Math.cos((lat * Math.PI) / 180), toLat - lat);
  const names = "north north-east east south-east south south-west west north-west".split(" ");
  return names.at(Math.round(angle / (Math.PI / 4)));
}
