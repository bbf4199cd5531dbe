// The answer that is being made, and what each step of the user's does to it.
// Nothing here waits, or touches the page: a step returns the changes that it wants saved.

import { change } from "./server.js";
import { rowOnOffer, state } from "./state.js";

// A character that follows a key sooner than this belongs to the same word. The row stays as long.
export const WORD_MILLISECONDS = 300;

/**
 * `marked` is the place of the choice that the user moved to, or null. `run` is the keys that were
 * just pressed without a pause, and `lead` is such a run if the text went on from it. `tags` are
 * those that have been ticked, where a row takes several.
 */
export const emptyDraft = () => ({ text: "", marked: null, run: null, lead: null, tags: [] });

export const hasText = (draft) => Boolean(draft.text.trim() || draft.lead);

/** Return the place of the choice that Enter takes, or -1. */
export const markedIn = (draft, offer) => draft.marked ?? (offer.refusal ? -1 : 0);

export function setText(draft, text) {
  if (text === draft.text) return;
  Object.assign(draft, { text, marked: null });
  if (!text) draft.lead = null;
}

/** Take in what was typed before the step, and say whether it must wait for the text's offer. */
export function prepare(draft, step) {
  setText(draft, draft.text + step.typed);
  step.typed = "";
  if (draft.run && step.time - draft.run.time >= WORD_MILLISECONDS) draft.run = null;
  const endsNumber = step.name === "Enter" && draft.run?.count > 1; // as in the class 12
  if (!draft.text && (step.name === "Word" || endsNumber)) draft.lead = draft.run;
  return hasText(draft) && ["Enter", "Next", "Previous"].includes(step.name);
}

/** Return `{ changes, refusal }`, either of which may be missing. */
export function take(draft, step, offer) {
  const run = draft.run;
  draft.run = null;
  const act = (state.separator && TAG_STEPS[step.name]) || STEPS[step.name];
  return act(draft, { ...step, offer, run }) ?? {};
}

const STEPS = {
  Word() {}, // the first character of a text, which went into the box by itself
  Reload() {}, // it only carries the text that was in the box

  Digit(draft, { digit, time, run }) {
    const keyed = state.keys.find(({ key, waits }) => key === digit && !waits);
    if (draft.text || !keyed || !state.current) {
      if (!draft.text) draft.lead = run;
      return setText(draft, draft.text + digit);
    }
    const { row, name, text, count } = run ?? { ...state.current, text: "", count: 0 };
    draft.run = { row, name, text: text + digit, count: count + 1, time };
    return { changes: [{ ...answer(state.current, keyed.label), showsAt: time + WORD_MILLISECONDS }] };
  },

  Space(draft, { time, run }) {
    if (draft.text) setText(draft, `${draft.text} `);
    else if (run) draft.run = { ...run, text: `${run.text} `, time };
  },

  Backspace: (draft) => setText(draft, [...draft.text].slice(0, -1).join("")),
  Escape: (draft) => clear(draft),
  Next: (draft, { offer }) => move(draft, offer, 1),
  Previous: (draft, { offer }) => move(draft, offer, -1),
  Right: (draft) => (draft.text ? null : STEPS.Skip(draft)),
  Left: (draft) => (draft.text ? null : STEPS.Undo(draft)),

  Enter(draft, { offer }) {
    if (!offer) return clear(draft);
    const choice = offer.choices[markedIn(draft, offer)];
    return choice ? STEPS.Choose(draft, { choice }) : { refusal: offer.refusal };
  },

  Choose(draft, { choice }) {
    const card = choice.lead ?? state.current;
    if (!card) return null;
    const takenBack = Array.from({ length: choice.lead?.count ?? 0 }, undo);
    const saved = { ...answer(card, choice.label), typed: choice.lead ? "" : draft.text };
    clear(draft);
    return { changes: [...takenBack, saved] };
  },

  Skip(draft) {
    clear(draft);
    if (!state.current) return null;
    const body = change({ row: rowOnOffer() });
    return { changes: [{ address: "skip", body }] };
  },

  Undo(draft) {
    clear(draft);
    return { changes: [undo()] };
  },
};

/** Where a row takes several tags, these steps only tick one, until Enter saves them all. */
const TAG_STEPS = {
  Digit(draft, { digit }) {
    const keyed = state.keys.find(({ key, waits }) => key === digit && !waits);
    if (draft.text || !keyed) setText(draft, draft.text + digit);
    else toggle(draft, keyed.label);
  },

  Choose(draft, { choice }) {
    if (!draft.text) return toggle(draft, choice.label);
    const tags = [...new Set([...draft.tags, ...choice.label.split(state.separator).map((tag) => tag.trim())])];
    Object.assign(draft, emptyDraft(), { tags });
  },

  Enter(draft, { offer }) {
    if (!offer) return draft.tags.length ? saveTags(draft, draft.tags.join(state.separator)) : setText(draft, "");
    const choice = offer.choices[markedIn(draft, offer)];
    return choice ? TAG_STEPS.Choose(draft, { choice }) : { refusal: offer.refusal };
  },

  None: (draft) => saveTags(draft, state.no_tags),
  Escape: (draft) => (draft.text ? setText(draft, "") : clear(draft)),
};

function toggle(draft, tag) {
  draft.tags = draft.tags.includes(tag) ? draft.tags.filter((each) => each !== tag) : [...draft.tags, tag];
}

function saveTags(draft, label) {
  const { tags } = draft;
  clear(draft);
  return state.current ? { changes: [{ ...answer(state.current, label), tags }] } : null;
}

function clear(draft) {
  Object.assign(draft, emptyDraft());
}

function move(draft, offer, by) {
  if (!offer?.choices.length) return;
  draft.marked = Math.max(0, Math.min(markedIn(draft, offer) + by, offer.choices.length - 1));
}

function answer({ row }, label) {
  return { address: "answer", body: change({ row, label, chosen: true }) };
}

function undo() {
  return { address: "undo", body: change() };
}
