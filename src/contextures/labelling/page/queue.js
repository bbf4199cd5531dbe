// The user's steps are taken one at a time, in order, and each change is saved before the next step.
// While they wait, the box holds only what was typed after the last of them.

import { allowClicks, showClasses, showOffer, showTicked } from "./choices.js";
import { emptyDraft, hasText, markedIn, prepare, setText, take } from "./draft.js";
import { byId, warn } from "./elements.js";
import { offerFor } from "./offers.js";
import { isAboutTheConnection, LOST, pause, request } from "./server.js";
import { rowOnOffer, show, state } from "./state.js";
import { onOpening } from "./views.js";

// Someone who was typing ahead of a failure has noticed it when they stop for so long.
const NOTICING_MILLISECONDS = 1000;
const SIGNS = { Enter: "⏎", Space: " ", Backspace: "⌫", Left: "←", Right: "→", Next: "↓", Previous: "↑" };

const box = byId("typed");
let steps = [];
let changes = []; // the first is on its way to the server
let draft = emptyDraft();
let asked = null; // the latest question about the draft's text, and the promise of its offer
let lastNote = "";
let halt = null; // after a failure: its `reason`, the keys that went `unused`, and the last one's `time`
let isWorking = true; // until the first row is shown
let meantRow = null; // the row that was on offer before a reload
let stepsTaken = 0;

export const isBusy = () => isWorking;

/** Another view may have changed the row or the classes. */
onOpening("labelling", () => {
  lastNote = state.note;
  asked = null;
  if (state.numbers) box.focus();
  showDraft();
});

/** Queue a step, together with the text that was typed before it. */
export function add(step) {
  const typed = box.value;
  box.value = "";
  steps.push({ ...step, typed: isWorking ? typed : "" }); // otherwise the draft has it
  if (!isWorking) work();
}

export function onTyping() {
  if (isWorking) return;
  setText(draft, box.value);
  showDraft();
}

/** Say whether a key still belongs to typing that ran ahead of a failure. If so, list it as unused. */
export function isHalted(sign) {
  if (halt && Date.now() - halt.time > NOTICING_MILLISECONDS) halt = null;
  if (halt) showHalt(halt.reason, halt.unused + (SIGNS[sign] ?? sign));
  return Boolean(halt);
}

export function endHalt() {
  halt = null;
}

/** Show the first row, and go on with whatever a reload interrupted. */
export async function start() {
  const kept = JSON.parse(sessionStorage.getItem(location.pathname));
  sessionStorage.removeItem(location.pathname);
  const resumes = kept && performance.getEntriesByType("navigation")[0].type === "reload";
  if (resumes) ({ steps, changes, draft, meantRow } = kept);
  addEventListener("pagehide", keep);
  const reply = await request("state");
  if (reply.error) fail(reply.error);
  else show(reply);
  if (resumes && !changes.length && meantRow !== rowOnOffer()) abandonDraft();
  await work();
}

/** Catch up with the model, and with other tabs. */
export async function poll() {
  if (isWorking) return;
  const before = [stepsTaken, state];
  const reply = await request("state");
  if (before[0] !== stepsTaken || before[1] !== state) return; // the reply is out of date
  if (reply.error) return warn(reply.error);
  const message = byId("message").textContent;
  if (isAboutTheConnection(message)) warn(message.startsWith(LOST) ? message.slice(LOST.length).trim() : "");
  const row = rowOnOffer();
  show(reply);
  if (row !== null && row !== rowOnOffer()) abandonDraft();
  showDraft();
}

function keep() {
  const typed = isWorking ? box.value : ""; // otherwise the draft has it
  const waiting = [...steps, { name: "Reload", time: Date.now(), typed }];
  const kept = { steps: waiting, changes, draft, meantRow: rowOnOffer() ?? meantRow };
  sessionStorage.setItem(location.pathname, JSON.stringify(kept));
}

async function work() {
  isWorking = true;
  stepsTaken++;
  while (changes.length || steps.length) {
    allowClicks(false);
    if (changes.length) await saveNext();
    else await takeNext();
  }
  isWorking = false;
  allowClicks(true);
  if (draft.text) box.value = draft.text + box.value;
  if (box.value) setText(draft, box.value);
  if (box.value || state.numbers) box.focus({ preventScroll: !box.value });
  showDraft();
}

async function takeNext() {
  const offer = prepare(draft, steps[0]) ? await currentOffer() : null;
  const step = steps.shift();
  if (offer) showOffer(offer, markedIn(draft, offer));
  const outcome = take(draft, step, offer);
  if (outcome.refusal) fail(outcome.refusal);
  changes = outcome.changes ?? [];
  if (step.name === "Digit" && changes.length) showClasses("", changes[0].body.label);
}

async function saveNext() {
  const [{ address, body, typed = "", tags = [], showsAt = 0 }] = changes;
  const reply = await request(address, body);
  asked = null;
  if (reply.error) {
    const fresh = await request("state");
    if (!fresh.error) show(fresh);
    fail(reply.error);
    draft = { ...emptyDraft(), ...(body.row === rowOnOffer() && { text: typed, tags }) };
    return;
  }
  if (showsAt > Date.now()) await pause(showsAt - Date.now());
  changes.shift();
  lastNote = reply.note;
  warn("");
  show(reply);
  showClasses(lastNote);
}

/** Whatever waits was meant for rows that will not come now, so it is listed and not used. */
function fail(reason, unsaved = "") {
  const signs = steps.map(({ typed, name, digit }) => typed + (digit ?? SIGNS[name] ?? ""));
  const unused = unsaved + signs.join("") + box.value;
  [steps, changes, lastNote, box.value] = [[], [], "", ""];
  if (unused) showHalt(reason, unused);
  else warn(reason);
}

function showHalt(reason, unused) {
  halt = { reason, unused, time: Date.now() };
  warn(`${reason} These keys were not used: ${unused}`);
}

function abandonDraft() {
  fail("That row was answered elsewhere, or the command was started again. This is the next one.", isWorking ? draft.text : "");
  draft = emptyDraft();
  asked = null;
}

function currentOffer() {
  const question = JSON.stringify([draft.text, draft.lead]);
  if (asked?.question !== question) {
    // One question is out at a time, and one that typing has overtaken by then is never sent.
    const { text, lead } = draft;
    const ask = () => (asked?.question === question ? offerFor(text, lead) : null);
    asked = { question, offer: Promise.resolve(asked?.offer).then(ask) };
  }
  return asked.offer;
}

async function showDraft() {
  if (!hasText(draft)) return draft.tags.length ? showTicked(draft.tags) : showClasses(lastNote);
  const promised = currentOffer();
  const offer = await promised;
  if (isWorking || !hasText(draft) || promised !== asked?.offer) return; // the user has gone on
  showOffer(offer, markedIn(draft, offer));
  if (offer.refusal === LOST) asked = null;
}
