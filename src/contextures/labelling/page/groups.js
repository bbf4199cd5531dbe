// The view of the groups: all those of one level, or the rows of one.

import { byId, counted, element, moveByArrows, showNote } from "./elements.js";
import { showRows } from "./picking.js";
import { classFor, nameBox, showProposals } from "./proposals.js";
import { request } from "./server.js";
import { state } from "./state.js";
import { isOpen, onOpening } from "./views.js";

const cards = byId("group-cards");
const openers = () => [...cards.querySelectorAll("button")];

let shown = { groups: [], level: null, n_levels: 0 };
let opened = 0; // the number of the group that was opened last
let asked = 0; // a reply to an earlier question is dropped
let status; // what the state last said of the groups

const percent = (share) => `${(100 * share).toFixed(share > 0 && share < 0.01 ? 1 : 0)}%`;

async function showLevel(level) {
  const question = ++asked;
  const reply = await request("groups", { level });
  if (question !== asked) return;
  showNote(byId("groups-note"), reply.error ?? reply.note, Boolean(reply.error));
  if (reply.error) return;
  shown = reply;
  cards.replaceChildren(...shown.groups.map(card));
  byId("levels").hidden = !shown.groups.length;
  // A disabled button would lose the focus.
  byId("coarser").ariaDisabled = shown.level === 0;
  byId("finer").ariaDisabled = shown.level === shown.n_levels - 1;
  showProposals();
}

function card(group, number) {
  const answered = group.answered ? `, ${group.answered.toLocaleString("en")} answered` : "";
  const size = element("p", { className: "quiet" }, `${counted(group.size, "row")} (${percent(group.share)})${answered}`);
  const opener = element("button", { dir: "auto" }, group.name);
  const examples = element("div", { className: "examples" }, ...fitOf(group), ...group.examples.map(example));
  const onclick = ({ target }) => target.matches("input, audio") || openGroup(number);
  return element("div", { className: "card", onclick }, opener, size, examples, nameBox(group, keyOf(number)));
}

function fitOf({ fit, examples }) {
  if (!fit) return examples.length ? [] : [element("p", {}, "No few conditions set these rows apart.")];
  return [element("p", {}, `True of ${percent(fit[0])} of them, and of ${percent(fit[1])} of the others.`)];
}

function example({ row, name, media, text }) {
  const src = `media/${row}/small`;
  if (media === "sound") return element("div", {}, name, element("audio", { src, controls: true, preload: "none", ariaLabel: name }));
  return media ? element("img", { loading: "lazy", src, alt: name }) : element("p", { dir: "auto" }, text);
}

const keyOf = (number) => `${shown.level}/${number}`;

async function openGroup(number) {
  opened = number;
  byId("all-groups").hidden = true;
  byId("one-group").hidden = false;
  byId("group-name").textContent = shown.groups[number].name;
  byId("next-group").hidden = number === shown.groups.length - 1;
  scrollTo(0, 0);
  const label = classFor(shown.groups[number], keyOf(number));
  await showRows(byId("one-group"), "in-group", { level: shown.level, group: number }, label);
  byId(byId("many").hidden ? "back-to-groups" : "select-all").focus();
}

async function showAll() {
  byId("all-groups").hidden = false;
  byId("one-group").hidden = true;
  await showLevel(shown.level);
  if (isOpen("groups")) openers()[opened]?.focus();
}

function step(button, by) {
  if (button.ariaDisabled === "true") return;
  opened = 0;
  showLevel(shown.level + by);
}

byId("coarser").onclick = ({ target }) => step(target, -1);
byId("finer").onclick = ({ target }) => step(target, 1);
byId("back-to-groups").onclick = showAll;
byId("next-group").onclick = () => openGroup(opened + 1);
moveByArrows(cards, openers);

onOpening("groups", showAll);
document.addEventListener("shown", () => {
  if (status !== state.groups && isOpen("groups") && !shown.groups.length) showAll();
  status = state.groups;
});
document.addEventListener("undone", () => isOpen("groups") && !byId("all-groups").hidden && showLevel(shown.level));
