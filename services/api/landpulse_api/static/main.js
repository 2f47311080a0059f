import { followAddress } from "./address.js";
import { startCellPanel } from "./cell/panel.js";
import { followChanges } from "./changes.js";
import { startMap } from "./map/map.js";
import { notify, startNotices } from "./notices.js";
import { startChooser } from "./side/chooser.js";
import { startHealth } from "./side/health.js";
import { startLegend } from "./side/legend.js";
import { startLists } from "./side/lists.js";
import { startMasthead } from "./side/masthead.js";
import { startSheets, startTabs } from "./side/sheets.js";
import { followStatus } from "./status.js";

followAddress();
startTabs();
startSheets();
startNotices();
startMasthead();
await followStatus();
followChanges();
startChooser();
startLegend();
startLists();
startHealth();
startCellPanel();
try {
  await startMap();
} catch (error) {
  notify("map", "This browser cannot draw the map, which needs WebGL. The lists still work.");
  throw error;
}
