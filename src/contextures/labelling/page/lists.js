// A list of rows that stays as it was found, and whose cards are fetched a part at a time.

import { showNote } from "./elements.js";
import { request } from "./server.js";

const CARDS_AT_ONCE = 60;

export class RowList {
  rows = [];
  #asked = 0; // a reply to an earlier question is dropped

  /** `makeCard` returns a card's element. `onChange` is called when there are other cards. */
  constructor({ holder, more, note, makeCard, onChange = () => {} }) {
    Object.assign(this, { holder, more, note, makeCard, onChange });
    more.onclick = async () => (await this.#showMore())?.querySelector("input")?.focus();
  }

  async find(address, question) {
    const asked = ++this.#asked;
    this.#replaceRows([]); // or the old ones could be labelled under the new heading
    showNote(this.note, "Searching…");
    const reply = await request(address, question);
    if (asked !== this.#asked) return;
    this.rows = reply.rows ?? [];
    showNote(this.note, reply.error ?? reply.note, Boolean(reply.error));
    await this.#showMore();
  }

  /** Show the same cards as they are now. Without any, a search may be under way, and goes on. */
  async refresh() {
    if (!this.holder.children.length) return;
    const asked = ++this.#asked;
    const cards = [];
    for (let start = 0; start < this.holder.children.length; start += CARDS_AT_ONCE) {
      cards.push(...(await this.#cardsFrom(start)));
    }
    if (asked !== this.#asked) return;
    this.holder.replaceChildren(...cards);
    this.#changed();
  }

  /** Put the next cards in place of those that are shown. */
  async moveOn() {
    this.#asked++;
    this.#replaceRows(this.rows.slice(this.holder.children.length));
    await this.#showMore();
  }

  #replaceRows(rows) {
    this.rows = rows;
    this.holder.replaceChildren();
    this.#changed();
  }

  /** Return the first of the new cards. */
  async #showMore() {
    const [asked, start] = [this.#asked, this.holder.children.length];
    const cards = await this.#cardsFrom(start);
    if (asked !== this.#asked || start !== this.holder.children.length) return null;
    this.holder.append(...cards);
    this.#changed();
    return cards[0];
  }

  async #cardsFrom(start) {
    const reply = await request("cards", { rows: this.rows.slice(start, start + CARDS_AT_ONCE) });
    if (reply.error) showNote(this.note, reply.error, true);
    return (reply.cards ?? []).map(this.makeCard);
  }

  #changed() {
    this.holder.classList.toggle("grid", Boolean(this.holder.querySelector("img")));
    this.more.hidden = this.holder.children.length >= this.rows.length;
    this.onChange();
  }
}
