// The choices that a draft offers. The server says what its text means, and this file only orders them.

import { meaningOf } from "./server.js";

/**
 * Return `{ choices, refusal }`. Enter takes the first choice, unless there is a refusal.
 *
 * `lead` is the keys that the text followed without a pause, as "fa" follows the 2 of "2fa". Nobody
 * names a new class for a row that they have not seen, so both are then one answer to the earlier row.
 */
export async function offerFor(text, lead) {
  if (!lead) return meaningOf(text);
  const [alone, joined] = await Promise.all([meaningOf(text), meaningOf(lead.text + text)]);
  if (joined.refusal) return alone;
  const [whole] = joined.choices;
  const earlier = {
    label: whole.label,
    caption: `${whole.caption} for ${lead.name}`,
    note: `${whole.note} for ${lead.name}, in place of what the digit saved`,
    lead,
  };
  const known = alone.choices.filter((choice) => !choice.is_new);
  const added = alone.choices.filter((choice) => choice.is_new);
  const namesAClass = !alone.refusal && !alone.choices[0].is_new && !/^\d+$/.test(text);
  const choices = namesAClass && whole.is_new ? [...known, earlier] : [earlier, ...known, ...added];
  return { choices, refusal: "" };
}
