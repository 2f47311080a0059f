// A file of sites or areas, chosen or dropped on the page. The server reads it, and keeps nothing.

import { several } from "../base/format.js";
import { widened } from "../base/geometry.js";
import { emit, watch } from "../base/state.js";
import { notify } from "../frame/notices.js";
import { get } from "../server/api.js";
import { addSites, PATIENCE } from "./sites.js";

const LARGEST = 8 * 2 ** 20; // bytes, as the server has it
const MARGIN = 500; // metres, for what a site stands for
const NAME_COLUMNS = [/^(site.?)?name$/i, /^(site|title|label|address)$/i, /name/i];

export function acceptDrops() {
  watch(
    ({ layer }) => layer,
    () => notify("file"),
  );
  const hovering = (is) => document.body.classList.toggle("dropping", is);
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    hovering(true);
  });
  addEventListener("dragleave", () => hovering(false));
  addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    hovering(false);
    addFiles(event.dataTransfer.files);
  });
}

export async function addFiles(files) {
  for (const file of [...files]) {
    notify("file", `Reading ${file.name}…`);
    try {
      await addFile(file);
    } catch ({ message }) {
      return notify(
        "file",
        `No sites were added from ${file.name}: ${message.replace(/^your file: /, "")}`,
      );
    }
  }
}

async function addFile(file) {
  if (file.size > LARGEST) throw new Error("it is over 8 MB; `landpulse summarize` takes any size");
  const { features } = await get("v1/areas", null, { body: file, patience: PATIENCE });
  addSites(features.map(siteOf), { comparing: true });
  const shapes = features.map(({ geometry }) => geometry?.coordinates).filter(Boolean);
  if (shapes.length) emit("visit", widened({ coordinates: shapes }, MARGIN));
  const lost = features.length - shapes.length;
  notify("file", lost && `${several(lost, "row")} of ${file.name} had no position`);
}

function siteOf({ geometry, properties }) {
  const filled = Object.entries(properties).filter(([, value]) => value != null && value !== "");
  const under = (pattern) => filled.find(([column]) => pattern.test(column))?.[1];
  const firstText = filled.find(
    ([, value]) => typeof value === "string" && /\p{L}/u.test(value),
  )?.[1];
  const name = NAME_COLUMNS.map(under).find(Boolean) ?? firstText;
  return { geometry, name: name && String(name), radius: under(/^radius(_m)?$/i) };
}
