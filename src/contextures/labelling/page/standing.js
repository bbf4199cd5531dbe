// How near the goal is: in words, and as a chart of the shares or the finds.

import { byId, counted, element, showText } from "./elements.js";
import { state } from "./state.js";

const MOST_SHARES = 12;
const PLOT = { left: 30, right: 250, top: 8, bottom: 120, width: 260, height: 152 };

let shown; // the standing in the chart, as JSON

const percent = (share) => `${(100 * share).toFixed(1)}%`;

/** A share at an end of its interval is only the least or the most that the labels allow. */
function shareText(...figures) {
  const [estimate, least, most] = figures.map(percent);
  const isAtAnEnd = least !== most && (estimate === least || estimate === most);
  return isAtAnEnd ? `${least} to ${most}` : `${estimate} (${least} to ${most})`;
}

function sharesChart(shares) {
  const largest = shares.toSorted((a, b) => b.value - a.value).slice(0, MOST_SHARES);
  const most = Math.max(...largest.map(({ high }) => high));
  function bar(className, from, to) {
    const made = element("span", { className });
    Object.assign(made.style, { left: percent(from / most), width: percent((to - from) / most) });
    return made;
  }
  return largest.map(({ class: name, value, low, high }) => {
    const figures = element("span", {}, shareText(value, low, high));
    const bars = element("div", { className: "bars" }, bar("share", 0, value), bar("interval", low, high));
    return element("div", { className: "one-share" }, element("p", {}, element("span", {}, `${name}`), figures), bars);
  });
}

function svg(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function findsChart({ found, found_at: foundAt, read, skipped }) {
  const { left, right, top, bottom, width, height } = PLOT;
  const passed = Math.max(read + skipped, ...foundAt.slice(-1), 1);
  const x = (rows) => left + ((right - left) * rows) / passed;
  const y = (finds) => bottom - ((bottom - top) * finds) / Math.max(found, 1);
  const steps = foundAt.map((rows, before) => `H${x(rows)}V${y(before + 1)}`).join("");
  const text = (across, down, anchor, words) => svg("text", { x: across, y: down, "text-anchor": anchor }, words);
  const parts = [
    svg("path", { class: "axes", d: `M${left} ${top}V${bottom}H${right}` }),
    svg("path", { class: "finds", d: `M${left} ${bottom}${steps}H${right}` }),
    text(left - 4, y(found) + 4, "end", found),
    text(left, bottom + 14, "middle", 0),
    text(right, bottom + 14, "end", passed),
    text((left + right) / 2, bottom + 28, "middle", "Finds, against the rows read"),
  ];
  const description = `${counted(found, "find")} in ${counted(read, "row")}`;
  return [svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": description }, ...parts)];
}

document.addEventListener("shown", () => {
  const { standing, estimate } = state;
  const hasShares = Boolean(standing.shares) && standing.shares[0].class !== null;
  const halving = standing.labels_to_halve ? ` About ${counted(standing.labels_to_halve, "more label")} would halve the intervals.` : "";
  showText("estimate", hasShares ? `Shares of all the rows, with 95% intervals.${halving}` : estimate);
  byId("estimate").classList.toggle("reached", Boolean(standing.stop));
  if (JSON.stringify(standing) === shown) return;
  shown = JSON.stringify(standing);
  byId("chart").replaceChildren(...(hasShares ? sharesChart(standing.shares) : standing.found_at && standing.read ? findsChart(standing) : []));
});
