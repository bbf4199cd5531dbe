// The server holds all the state. This file shows it, and sends what the user does.
// The user's data only ever goes into the page as text, through `element`.
"use strict";

const KEYS = "1234567890";
const MOST_CHOICES = 30; // more classes are found by typing
const POLL_MILLISECONDS = 1000;
const SMALL_PICTURE = 100; // pixels; smoothing would blur one as small as this

const byId = (id) => document.getElementById(id);
const typed = byId("typed");

let state = null;
let shownRow; // the row that the card holds
let shownChoices = ""; // the choices that the buttons hold, as JSON
let marked = 0; // the choice that Enter takes
let isSaving = false;
let latestRequest = 0;
let awaitsReport = false;
let isLost = false;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Talking to the server

async function request(address, body) {
  const headers = { "Content-Type": "application/json" };
  const options = body ? { method: "POST", headers, body: JSON.stringify(body) } : {};
  try {
    return await (await fetch(address, options)).json();
  } catch {
    isLost = true;
    return { error: "The command has stopped. Run it again, and open the address that it prints." };
  }
}

async function refresh() {
  const number = ++latestRequest;
  const reply = await request("state");
  if (reply.error) byId("message").textContent = reply.error;
  else if (number === latestRequest) show(reply);
}

/** Send a change, and say whether it was saved. The page moves on only after that. */
async function change(address, body) {
  if (isSaving) return false;
  isSaving = true;
  latestRequest++;
  const reply = await request(address, body);
  isSaving = false;
  byId("message").textContent = reply.error || reply.problem;
  if (reply.error) await refresh();
  else show(reply);
  return !reply.error;
}

// Showing

function show(next) {
  state = next;
  document.title = byId("title").textContent = `Labelling “${state.target}”`;
  byId("total").textContent = `${state.labels} label${state.labels === 1 ? "" : "s"}`;
  byId("estimate").textContent = state.estimate;
  if (state.problem) byId("message").textContent = state.problem;
  const count = ([name, n]) => element("tr", {}, element("th", {}, name), element("td", {}, `${n}`));
  byId("counts").replaceChildren(...state.classes.map(count));
  showRow();
  showChoices();
  showFit();
}

function showRow() {
  const row = state.current ? state.current.row : null;
  typed.placeholder = state.numbers ? "Type a number" : "Type to find a class, or to add one";
  if (row === shownRow) return;
  shownRow = row;
  typed.value = "";
  marked = 0;
  if (state.numbers) typed.focus();
  else typed.blur();
  const ending = "No row is left to offer. If the data has more, run the command again.";
  byId("row").replaceChildren(...(state.current ? contents(state.current) : [ending]));
  byId("row").dataset.row = row;
}

function contents(card) {
  const why = card.pick === "random" ? ", drawn at random for the test" : "";
  const guess = card.guess === null ? "" : `. The model guesses: ${card.guess}`;
  const parts = [element("p", { className: "quiet" }, card.name + why + guess)];
  const src = `media/${card.row}`;
  if (card.media === "sound") {
    parts.push(element("audio", { src, controls: true, autoplay: card === state.current }));
  } else if (card.media) {
    const onload = ({ target }) => target.classList.toggle("small", target.naturalWidth < SMALL_PICTURE);
    parts.push(element("img", { src, onload, alt: `The picture of ${card.name}` }));
  }
  const cells = card.cells.filter(([, text]) => !card.media || text !== card.name);
  if (cells.length === 1) {
    parts.push(element("p", { className: "text" }, cells[0][1]));
  } else {
    const line = ([name, text]) => element("tr", {}, element("th", {}, name), element("td", {}, text));
    parts.push(element("table", {}, ...cells.map(line)));
  }
  return parts;
}

/** Return each class's key. If the classes are digits, each is its own key. */
function keys() {
  const names = state.classes.map(([name]) => name);
  if (!names.some((name) => /^[-+.\d]/.test(name))) {
    return new Map(names.slice(0, KEYS.length).map((name, at) => [name, KEYS[at]]));
  }
  // Otherwise a digit may start a longer answer, so it must go to the box.
  const areDigits = state.task === "classification" && names.every((name) => /^\d$/.test(name));
  return new Map(areDigits ? names.map((name) => [name, name]) : []);
}

/** Return the classes that match what is typed, the closest first, and then it as a new class. */
function choices() {
  const text = typed.value.trim();
  const lower = text.toLowerCase();
  const names = state.classes.map(([name]) => name);
  if (state.numbers || !text) return names.slice(0, MOST_CHOICES);
  const rank = (name) => [name === lower, name.startsWith(lower), name.includes(lower)].indexOf(true);
  const ranked = names.map((name) => [rank(name.toLowerCase()), name]).filter(([at]) => at >= 0);
  const matches = ranked.sort((a, b) => a[0] - b[0]).map(([, name]) => name).slice(0, MOST_CHOICES);
  if (matches[0]?.toLowerCase() === lower) return matches;
  return Number.isNaN(Number(text)) ? [...matches, text] : [text, ...matches];
}

function showChoices() {
  const offered = choices();
  const known = new Set(state.classes.map(([name]) => name));
  const keyOf = typed.value ? new Map() : keys();
  const description = JSON.stringify([offered, [...keyOf], marked, typed.value]);
  if (description === shownChoices) return; // a button that is replaced would lose its click
  shownChoices = description;
  const button = (name, at) => {
    const className = typed.value && at === marked ? "marked" : "";
    const key = keyOf.has(name) ? [element("kbd", {}, keyOf.get(name)), " "] : [];
    const text = known.has(name) ? name : `Add “${name}”`;
    return element("button", { className, onclick: () => answer(name) }, ...key, text);
  };
  byId("choices").replaceChildren(...offered.map(button));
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

async function showEarlier(start) {
  const reply = await request(`answers/${start}`);
  if (reply.error) return refresh();
  if (!start) byId("cards").replaceChildren();
  byId("classes").replaceChildren(...state.classes.map(([value]) => element("option", { value })));
  byId("cards").append(...reply.cards.map(correctable));
  byId("more").hidden = !reply.more;
}

function correctable(card) {
  const input = element("input", { value: card.label, placeholder: "Skipped", ariaLabel: card.name });
  input.setAttribute("list", "classes");
  const button = element("button", {}, "Save");
  input.oninput = () => (button.textContent = "Save");
  const onsubmit = async (event) => {
    event.preventDefault();
    if (await change("correct", { row: card.row, label: input.value })) button.textContent = "Saved";
  };
  const form = element("form", { onsubmit }, input, button);
  return element("div", { className: "card" }, ...contents(card), form);
}

// Acting

function answer(label) {
  if (state.current) change("answer", { row: state.current.row, label });
}

function skip() {
  if (state.current) change("skip", { row: state.current.row });
}

function undo() {
  change("undo", {});
}

function onKey(event) {
  if (!state || byId("labelling").hidden || event.metaKey || event.ctrlKey || event.altKey) return;
  const chosen = [...keys()].find(([, key]) => key === event.key);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.key === "Escape") {
    typed.value = "";
    typed.blur();
  } else if (typed.value && step) {
    marked = Math.max(0, Math.min(marked + step, choices().length - 1));
    event.preventDefault();
  } else if (typed.value || event.repeat) {
    return;
  } else if (event.key === "ArrowRight") {
    skip();
  } else if (event.key === "ArrowLeft") {
    undo();
  } else if (chosen && document.activeElement !== typed) {
    answer(chosen[0]);
  } else if (event.key.length === 1 && event.key !== " ") {
    typed.focus();
  }
  showChoices();
}

document.addEventListener("keydown", onKey);
typed.oninput = () => {
  marked = 0;
  showChoices();
};
byId("answer").onsubmit = (event) => {
  event.preventDefault();
  if (typed.value.trim()) answer(state.numbers ? typed.value : choices()[marked]);
};
byId("skip").onclick = skip;
byId("undo").onclick = undo;
byId("more").onclick = () => showEarlier(byId("cards").children.length);
byId("fit").onclick = async () => {
  awaitsReport = await change("fit", {});
};
byId("show-earlier").onclick = () => {
  const showsEarlier = byId("earlier").hidden;
  byId("earlier").hidden = !showsEarlier;
  byId("labelling").hidden = showsEarlier;
  byId("show-earlier").textContent = showsEarlier ? "Back to labelling" : "Correct answers";
  if (showsEarlier) showEarlier(0);
};

refresh();
setInterval(() => isSaving || isLost || refresh(), POLL_MILLISECONDS);
