// A picture as large as the window, or larger. The arrow keys move it.

import { byId, element } from "./elements.js";

const STEP = 1.5;
const LARGEST = STEP ** 6;

const dialog = byId("zoom");
const frame = dialog.querySelector("div");
const shown = element("img");
let scale = 1;

export const isZoomed = () => dialog.open;

export function zoom(picture) {
  Object.assign(shown, { src: picture.dataset.whole, alt: picture.alt, className: picture.className });
  frame.replaceChildren(shown);
  dialog.showModal();
  scaleTo(1);
}

/** The point of the window at `x` and `y` stays where it is. */
function scaleTo(next, x = innerWidth / 2, y = innerHeight / 2) {
  const growth = next / scale;
  const [left, top] = [(frame.scrollLeft + x) * growth - x, (frame.scrollTop + y) * growth - y];
  scale = next;
  shown.style.width = shown.style.height = `${100 * scale}%`;
  frame.scrollTo(left, top);
  frame.focus();
}

const larger = (...point) => scaleTo(Math.min(LARGEST, scale * STEP), ...point);
const smaller = () => scaleTo(Math.max(1, scale / STEP));

shown.onclick = ({ clientX, clientY }) => larger(clientX, clientY);
byId("zoom-in").onclick = () => larger();
byId("zoom-out").onclick = smaller;
byId("zoom-close").onclick = () => dialog.close();
dialog.onkeydown = ({ key }) => ({ "+": larger, "=": larger, "-": smaller })[key]?.();
