// The buttons under the box, and the line that says what Enter saves.

import { byId, element, showNote } from "./elements.js";
import { state } from "./state.js";

const MOST_CLASSES = 30; // more are found by typing

let shown = ""; // what the buttons hold, as JSON
export let shownChoices = [];

/** Show the known classes. `pressed` is the one whose key is being saved, if any. */
export function showClasses(note, pressed) {
  const keys = new Map(state.keys.map(({ label, key, waits }) => [label, waits ? `${key} Enter` : key]));
  const descriptions = new Map(state.descriptions);
  const choice = ([label]) => ({ label, caption: label, key: keys.get(label), description: descriptions.get(label) });
  const choices = state.classes.slice(0, MOST_CLASSES).map(choice);
  showButtons(choices, choices.findIndex(({ label }) => label === pressed));
  showNote(byId("note"), note);
}

/** Show what a typed text offers. `marked` is the place of the choice that Enter takes, or -1. */
export function showOffer({ choices, refusal }, marked) {
  showButtons(choices, marked);
  showNote(byId("note"), choices[marked]?.note ?? refusal, marked < 0);
}

/** A click during a save is aimed at the row that is being saved, and must not reach the next. */
export function allowClicks(areAllowed) {
  for (const button of byId("labelling").querySelectorAll("button")) button.disabled = !areAllowed;
}

function showButtons(choices, marked) {
  const description = JSON.stringify([choices, marked]);
  if (description === shown) return; // a button that is replaced would lose its click
  shown = description;
  shownChoices = choices;
  const button = ({ caption, key, description }, place) => {
    const className = place === marked ? "marked" : "";
    const hint = key ? [element("kbd", {}, key), " "] : [];
    const described = description ? [element("small", {}, description)] : [];
    return element("button", { className, value: place }, ...hint, caption, ...described);
  };
  byId("choices").replaceChildren(...choices.map(button));
}
