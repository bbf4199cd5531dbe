// A row's picture or sound.

import { nameOf } from "./content.js";
import { button, element } from "./elements.js";

const player = new Audio();

export const isSound = (row) => Boolean(row.loudness);

export function picture(row) {
  const image = element("img", { src: row.media, alt: nameOf(row) });
  // Smoothing would blur a picture of few pixels, such as a digit.
  image.onload = () => image.classList.toggle("tiny", image.naturalWidth < 64);
  return image;
}

/** The sound's loudness over time, as bars. */
export function outline(row) {
  const bars = [...row.loudness].map((digit) => {
    const bar = element("i", {});
    bar.style.height = `${10 * (Number(digit) + 1)}%`;
    return bar;
  });
  return element("span", { className: "outline", ariaHidden: "true" }, ...bars);
}

/** All these buttons share one player, so that one sound stops another. */
export function playButton(row) {
  const play = () => {
    player.src = row.media;
    player.play().catch(() => {}); // it fails when the next sound interrupts it
  };
  return button({ className: "play", ariaLabel: `Play ${nameOf(row)}` }, play, "▶");
}

export function inFull(row) {
  if (!isSound(row)) return picture(row);
  return element("div", {}, outline(row), element("audio", { controls: true, src: row.media }));
}
