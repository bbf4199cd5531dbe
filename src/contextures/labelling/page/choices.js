// The buttons under the box, and the line that says what Enter saves.

import { byId, element, showNote } from "./elements.js";
import { state } from "./state.js";

const MOST_CLASSES = 30; // more are found by typing

let shown = ""; // what the buttons hold, as JSON
export let shownChoices = [];

/** Show the known classes. `pressed` is the one whose key is being saved, if any. */
export function showClasses(note, pressed) {
  const choices = classChoices([]);
  showButtons(choices, choices.findIndex(({ label }) => label === pressed), state.classes.length - MOST_CLASSES);
  showNote(byId("note"), note);
}

export function showTicked(tags) {
  showButtons(classChoices(tags), -1, state.classes.length - MOST_CLASSES);
  showNote(byId("note"), `Enter saves ${tags.map((tag) => `“${tag}”`).join(", ")}`);
}

function classChoices(ticked) {
  const keys = new Map(state.keys.map(({ label, key, waits }) => [label, waits ? `${key} Enter` : key]));
  const descriptions = new Map(state.descriptions);
  const labels = new Set([...state.classes.slice(0, MOST_CLASSES).map(([label]) => label), ...ticked]);
  return [...labels].map((label) => ({
    label,
    caption: label,
    key: keys.get(label),
    description: descriptions.get(label),
    isTicked: ticked.includes(label),
  }));
}

/** Show what a typed text offers. `marked` is the place of the choice that Enter takes, or -1. */
export function showOffer({ choices, refusal }, marked) {
  showButtons(choices, marked);
  const note = choices[marked]?.note ?? refusal;
  showNote(byId("note"), state.separator ? note.replace(/^Saves/, "Ticks") : note, marked < 0);
}

/** A click during a save is aimed at the row that is being saved, and must not reach the next. */
export function allowClicks(areAllowed) {
  for (const button of byId("labelling").querySelectorAll("button")) button.disabled = !areAllowed;
}

function showButtons(choices, marked, nLeftOut = 0) {
  const description = JSON.stringify([choices, marked, nLeftOut]);
  if (description === shown) return; // a button that is replaced would lose its click
  shown = description;
  shownChoices = choices;
  const button = ({ caption, key, description, isTicked }, place) => {
    const className = isTicked ? "ticked" : place === marked ? "marked" : "";
    const ariaPressed = state.separator ? String(Boolean(isTicked)) : null;
    const hint = key ? [element("kbd", {}, key), " "] : [];
    const described = description ? [element("small", {}, description)] : [];
    return element("button", { className, ariaPressed, value: place }, ...hint, caption, ...described);
  };
  const rest = nLeftOut > 0 ? [element("span", { className: "quiet" }, `Type to find the other ${nLeftOut}.`)] : [];
  byId("choices").replaceChildren(...choices.map(button), ...rest);
}
