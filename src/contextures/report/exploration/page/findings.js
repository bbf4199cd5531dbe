// The lists of new rows, odd rows and copies. Python has written the words above each.

import { arePictures, rowButton, rowList } from "./cards.js";
import { content, nameOf, rows, rowsAt } from "./content.js";
import { byId, element, growingList } from "./elements.js";
import { openNewRows } from "./navigation.js";

const CARDS_AT_A_TIME = 12;

export function showFindings() {
  fill("new-cards", rowsAt(content.newest), cardOfRow);
  byId("show-new")?.addEventListener("click", openNewRows);
  fill("odd-cards", content.oddest, cardOfOdd);
  fill("copy-cards", content.copies, cardOfCopies);
}

function fill(id, items, show) {
  const kind = arePictures ? "cards small" : "cards";
  byId(id)?.replaceChildren(growingList(kind, items, CARDS_AT_A_TIME, show));
}

function cardOfRow(row, reason = "", remark = "") {
  return element(
    "article",
    { className: "card single" },
    element("h3", {}, nameOf(row), remark && element("span", { className: "quiet" }, remark)),
    rowButton(row, { about: reason }),
    reason && element("p", { className: "reason" }, reason),
  );
}

function cardOfOdd({ place, standsOut }) {
  const isSetApart = !standsOut && content.oddest[0].standsOut;
  return cardOfRow(rows[place], rows[place].reason, isSetApart ? " · does not stand out" : "");
}

function cardOfCopies({ title, members }) {
  const copies = rowsAt(members);
  return element(
    "article",
    { className: "card" },
    element("h3", {}, title),
    element("p", { className: "quiet" }, copies.map(nameOf).join(", ")),
    rowList(copies, copies.length),
  );
}
