// Which of the page's views is open.

import { byId, warn } from "./elements.js";
import { isZoomed } from "./zoom.js";

const FIRST = "labelling";
const tabs = [...document.querySelectorAll("nav button")];
const openers = new Map();

export const isOpen = (view) => !byId(view).hidden;

/** `opener` fills the view, each time that it opens. */
export function onOpening(view, opener) {
  openers.set(view, opener);
}

export function open(view) {
  for (const tab of tabs) {
    byId(tab.value).hidden = tab.value !== view;
    tab.ariaCurrent = tab.value === view ? "page" : null;
  }
  warn("");
  byId("last").hidden = view === FIRST;
  document.activeElement.blur();
  scrollTo(0, 0);
  openers.get(view)?.();
}

for (const tab of tabs) tab.onclick = () => open(tab.value);

document.addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || isOpen(FIRST) || isZoomed()) return;
  event.stopImmediatePropagation(); // it must not also empty the box for the answer
  open(FIRST);
});
