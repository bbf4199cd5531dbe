// The buttons that fit the model, and the work that goes on in the background.

import { save } from "./edits.js";
import { byId, showText } from "./elements.js";
import { state } from "./state.js";
import { isOpen } from "./views.js";

let labelsAtStart = null; // of a fit whose report this tab awaits

byId("fit").onclick = async () => {
  if (await save("fit")) labelsAtStart = state.labels;
};
byId("cancel").onclick = () => save("cancel");

function showFit() {
  const [status, message] = state.fit;
  byId("fit").disabled = status === "running";
  byId("cancel").hidden = status !== "running";
  byId("report").hidden = !state.has_report;
  showText("fit-status", message);
  if (labelsAtStart === null || status === "running") return;
  // Someone who has gone on working is not taken away from that.
  const hasWaited = labelsAtStart === state.labels && !byId("typed").value && !isOpen("search");
  labelsAtStart = null;
  if (status === "done" && hasWaited) location.href = byId("report").href;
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
