// The server holds all the state, and alone says what a typed text means. This starts the page.

import { listen } from "./controls.js";
import { showEarlier } from "./corrections.js";
import { byId } from "./elements.js";
import { poll, start } from "./queue.js";
import { pause } from "./server.js";
import { fit } from "./state.js";

const POLL_MILLISECONDS = 1000;

byId("fit").onclick = fit;
byId("more").onclick = () => showEarlier(byId("cards").children.length);
byId("show-earlier").onclick = () => {
  const showsEarlier = byId("earlier").hidden;
  byId("earlier").hidden = !showsEarlier;
  byId("labelling").hidden = showsEarlier;
  byId("show-earlier").textContent = showsEarlier ? "Back to labelling" : "Correct answers";
  if (showsEarlier) showEarlier(0);
};

async function keepUpToDate() {
  await start();
  while (true) {
    await pause(POLL_MILLISECONDS);
    await poll();
  }
}

listen();
keepUpToDate();
