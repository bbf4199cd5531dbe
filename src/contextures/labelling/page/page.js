// The server holds all the state, and alone says what a typed text means. This starts the page.

import "./views.js";
import "./classes.js";
import "./corrections.js";
import "./fitting.js";
import "./groups.js";
import "./search.js";
import "./standing.js";
import { listen } from "./controls.js";
import { poll, start } from "./queue.js";
import { pause } from "./server.js";

const POLL_MILLISECONDS = 1000;

async function keepUpToDate() {
  await start();
  while (true) {
    await pause(POLL_MILLISECONDS);
    await poll().catch(reportError);
  }
}

listen();
keepUpToDate();
