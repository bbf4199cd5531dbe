// How near the goal is.

import { showText } from "./elements.js";
import { state } from "./state.js";

document.addEventListener("shown", () => showText("estimate", state.estimate));
