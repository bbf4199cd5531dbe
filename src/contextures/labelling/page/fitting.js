// The buttons that fit the model, and the work that goes on in the background.

import { save } from "./edits.js";
import { byId, element, showText } from "./elements.js";
import { state } from "./state.js";
import { isOpen } from "./views.js";

let whenDone = null; // what follows the fit that this tab has started

function download(address) {
  element("a", { href: address, download: "" }).click();
}

/** Someone who has gone on working is not taken away from that. */
function openReport(labelsAtStart) {
  const hasWaited = labelsAtStart === state.labels && !byId("typed").value && !isOpen("search") && !isOpen("groups");
  if (hasWaited) location.href = byId("report").href;
}

byId("fit").onclick = async () => {
  if (await save("fit")) whenDone = openReport.bind(null, state.labels);
};
byId("fill").onclick = async () => {
  if (await save("fit", { fills: true })) whenDone = () => download("filled");
};
byId("found").onclick = () => download("found");
byId("cancel").onclick = () => save("cancel");

function showFit() {
  const [status, message] = state.fit;
  byId("fit").disabled = byId("fill").disabled = status === "running" || !state.labels;
  byId("cancel").hidden = status !== "running";
  byId("found").hidden = !state.finds;
  byId("fill").hidden = state.finds;
  byId("fit").classList.toggle("main", !state.finds);
  byId("report").hidden = !state.has_report;
  showText("fit-status", message);
  byId("fit-status").classList.toggle("refused", status === "failed");
  if (status === "running") return;
  if (status === "done") whenDone?.();
  whenDone = null;
}

function showWork({ work }) {
  byId("work").hidden = !work;
  if (!work) return;
  const [done, steps] = [work.done, work.steps].map((count) => count?.toLocaleString("en"));
  byId("work-title").textContent = work.steps ? `${work.title}: ${done} of ${steps}` : `${work.title}…`;
  if (work.steps) byId("work-done").value = work.done / work.steps;
  else byId("work-done").removeAttribute("value");
}

document.addEventListener("shown", () => {
  showFit();
  showWork(state);
});
