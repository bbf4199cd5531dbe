// Talking to the server. A reply is what was asked for, or `{ error }`.

const RETRY_MILLISECONDS = 500;
const LONGEST_TEXT = 1000; // more than any answer, and less than the server takes in a request
export const LOST = "The command has stopped. Run it again, and open the address that it prints.";

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export async function request(address, body) {
  const headers = { "Content-Type": "application/json" };
  const options = body ? { method: "POST", headers, body: JSON.stringify(body) } : {};
  const attempt = async () => (await fetch(address, options)).json();
  return attempt()
    .catch(() => pause(RETRY_MILLISECONDS).then(attempt))
    .catch(() => ({ error: LOST }));
}

/** Return the body of a change. Its ID lets the server make it once, however often it is sent. */
export function change(fields = {}) {
  return { ...fields, id: crypto.randomUUID() };
}

/** Ask what a typed text would save: for the row on offer, or as a correction of `row`. */
export async function meaningOf(text, row) {
  const reply = await request("meaning", { text: text.slice(0, LONGEST_TEXT), row });
  return reply.error ? { choices: [], refusal: reply.error } : reply;
}
