// The search box, the choice of colours, the coarser and finer buttons, and the page's own keys.

import { content } from "./content.js";
import { byId } from "./elements.js";
import { goBack } from "./panel.js";
import { state, update, watch } from "./state.js";
import { counted } from "./words.js";

const TYPING_PAUSE = 120; // milliseconds

export function showControls() {
  showSearch(byId("search"));
  showColourings(byId("colouring"));
  document.querySelectorAll(".levels").forEach(showLevels);
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") goBack();
    if (event.key === "/" && event.target !== byId("search")) {
      event.preventDefault();
      byId("search").focus();
    }
  });
  // In a notebook's frame, following such a link would load the notebook's own address.
  for (const link of document.querySelectorAll("nav a")) {
    link.onclick = (event) => {
      event.preventDefault();
      const section = document.querySelector(link.getAttribute("href"));
      section.focus({ preventScroll: true });
      section.scrollIntoView();
    };
  }
}

function showSearch(box) {
  let timer;
  box.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(() => update({ query: box.value, row: null }), TYPING_PAUSE);
  };
  watch(["query"], () => {
    if (box.value !== state.query) box.value = state.query;
  });
}

function showColourings(menu) {
  const choices = [null, ...content.colourings];
  menu.append(...choices.map((choice) => new Option(choice ? choice.title : "Group")));
  menu.onchange = () => update({ colouring: choices[menu.selectedIndex], entry: null, row: null });
  watch(["colouring"], () => (menu.selectedIndex = choices.indexOf(state.colouring)));
}

function showLevels(control) {
  const [coarser, count, finer] = control.children;
  const hasLevel = (step) => state.level + step in content.levels;
  for (const [button, step] of [[coarser, -1], [finer, 1]]) {
    button.onclick = () => {
      if (hasLevel(step)) update({ level: state.level + step, colouring: null, entry: null });
    };
    // A button that is really disabled would lose the keyboard's focus.
    watch(["level"], () => (button.ariaDisabled = String(!hasLevel(step))));
  }
  watch(["level"], () => {
    const groups = content.levels[state.level].filter((group) => !group.isRest);
    count.textContent = groups.length ? counted(groups.length, "group") : "No groups";
  });
  control.hidden = content.levels.length < 2;
}
