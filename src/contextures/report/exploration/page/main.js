// Starts each part of the page.

import { showControls } from "./controls.js";
import { showFindings } from "./findings.js";
import { showGroups } from "./groups.js";
import { showMap } from "./map.js";
import { showPanel } from "./panel.js";

showControls();
showPanel();
showGroups();
showFindings();
await showMap();
document.body.dataset.ready = "true";
