// The server's last word on the labelling. Other modules hear of a new one by the event "shown".

import { contents } from "./cards.js";
import { byId, counted, element, showText } from "./elements.js";

const ENDING = "No row is left to offer. If the data has more, run the command again.";
const LOOKING = { sound: "Replay", picture: "Zoom" };

export let state = { current: null, classes: [], descriptions: [], keys: [], numbers: false };
let shownRow;
let shownClasses;

export const rowOnOffer = () => state.current?.row ?? null;

export function show(next) {
  state = next;
  document.title = byId("title").textContent = `Labelling “${state.target}”`;
  byId("total").textContent = counted(state.labels, "label");
  for (const id of ["problem", "failure", "choice"]) showText(id, state[id]);
  showText("last-note", state.note);
  byId("last").classList.toggle("idle", !state.note && !state.labels);
  const noun = state.separator ? "tag" : "class";
  byId("typed").placeholder = state.numbers ? "Type a number" : `Type to find a ${noun}, or to add one`;
  byId("rule").hidden = !state.keys.length || Boolean(state.separator);
  byId("rule-for-tags").hidden = byId("none").hidden = !state.separator;
  byId("show-classes").hidden = state.numbers;
  showText("counts-title", state.classes.length ? `Labels of each ${noun}` : "");
  showCounts();
  showRow();
  document.dispatchEvent(new Event("shown"));
}

function showCounts() {
  if (JSON.stringify(state.classes) === shownClasses) return; // a new list would close an open one
  shownClasses = JSON.stringify(state.classes);
  const count = ([name, n]) => element("tr", {}, element("th", {}, name), element("td", {}, `${n}`));
  byId("counts").replaceChildren(...state.classes.map(count));
  byId("class-names").replaceChildren(...state.classes.map(([value]) => element("option", { value })));
}

function showRow() {
  if (rowOnOffer() === shownRow) return;
  shownRow = rowOnOffer();
  // The card never shrinks, so that the buttons below it stay under the pointer.
  if (byId("row").offsetHeight) byId("row").style.setProperty("--tallest", `${byId("row").offsetHeight}px`);
  const autoplay = !byId("labelling").hidden;
  byId("row").replaceChildren(...(state.current ? contents(state.current, { autoplay }) : [ENDING]));
  byId("row").dataset.row = shownRow;
  byId("row").scrollTop = 0;
  byId("look").hidden = !state.current?.media;
  byId("look-caption").textContent = LOOKING[state.current?.media] ?? "";
}
