// The server's last word on the labelling, and the parts of the page that only show it.

import { contents } from "./cards.js";
import { byId, element, warn } from "./elements.js";
import { change, request } from "./server.js";

const ENDING = "No row is left to offer. If the data has more, run the command again.";

export let state = { current: null, classes: [], keys: [], numbers: false };
let shownRow;
let awaitsReport = false;

export const rowOnOffer = () => state.current?.row ?? null;

export function show(next) {
  state = next;
  document.title = byId("title").textContent = `Labelling “${state.target}”`;
  byId("total").textContent = `${state.labels} label${state.labels === 1 ? "" : "s"}`;
  byId("estimate").textContent = state.estimate;
  if (state.problem) warn(state.problem);
  const count = ([name, n]) => element("tr", {}, element("th", {}, name), element("td", {}, `${n}`));
  byId("counts").replaceChildren(...state.classes.map(count));
  byId("typed").placeholder = state.numbers ? "Type a number" : "Type to find a class, or to add one";
  byId("rule").hidden = !state.keys.length;
  showRow();
  showFit();
  showBackground();
}

export async function fit() {
  const reply = await request("fit", change());
  warn(reply.error ?? "");
  if (reply.error) return;
  awaitsReport = true;
  state.fit = reply.fit;
  showFit();
}

function showRow() {
  if (rowOnOffer() === shownRow) return;
  shownRow = rowOnOffer();
  byId("row").replaceChildren(...(state.current ? contents(state.current, { autoplay: true }) : [ENDING]));
  byId("row").dataset.row = shownRow;
}

/** Show what the server is doing meanwhile, or why it cannot. */
function showBackground() {
  const { work, failure, choice } = state;
  for (const [id, text] of Object.entries({ failure, choice })) {
    // A new text would end the selection of a command in it, and a screen reader would say it again.
    if (byId(id).textContent !== text) byId(id).textContent = text;
    byId(id).hidden = !text;
  }
  byId("work").hidden = !work;
  if (!work) return;
  const [done, steps] = [work.done, work.steps].map((count) => count?.toLocaleString("en"));
  byId("work-title").textContent = work.steps ? `${work.title}: ${done} of ${steps}` : `${work.title}…`;
  if (work.steps) byId("work-done").value = work.done / work.steps;
  else byId("work-done").removeAttribute("value");
}

function showFit() {
  const [status, message] = state.fit;
  byId("fit").disabled = status === "running";
  byId("fit-status").textContent = status === "running" ? "Fitting and testing the model…" : message;
  byId("report").hidden = status !== "done";
  if (awaitsReport && status !== "running") {
    awaitsReport = false;
    if (status === "done") location.href = byId("report").href;
  }
}
