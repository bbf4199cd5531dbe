// Talking to the server. A reply is what was asked for, or `{ error }`.

const RETRY_MILLISECONDS = 500;
const LONGEST_TEXT = 1000; // more than any answer, and less than the server takes in a request
export const LOST = "The command does not answer. If it has stopped, run it again, and this page will go on.";
const MOVED = "Another address is in use now. Open the one that the command printed.";

const token = location.pathname.split("/")[1];
let isLost = false;

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export const isAboutTheConnection = (message) => [LOST, MOVED].some((each) => message.startsWith(each));

export async function request(address, body) {
  const headers = { "Content-Type": "application/json" };
  const options = body ? { method: "POST", headers, body: JSON.stringify(body) } : {};
  async function attempt() {
    if (isLost && !(await knowsTheToken())) return { error: MOVED };
    isLost = false;
    const response = await fetch(address, options);
    return response.status === 403 ? { error: MOVED } : response.json();
  }
  function retry() {
    isLost = true;
    return pause(RETRY_MILLISECONDS).then(attempt);
  }
  return attempt()
    .catch(retry)
    .catch(() => ({ error: LOST }));
}

/** After a break, another program may have the port, and must not be sent the secret. */
async function knowsTheToken() {
  const challenge = crypto.randomUUID();
  const { proof } = await (await fetch(`/proof/${challenge}`, { referrerPolicy: "no-referrer" })).json();
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(`${challenge} ${token}`));
  return proof === Array.from(new Uint8Array(digest), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** Return the body of a change. Its ID lets the server make it once, however often it is sent. */
export function change(fields = {}) {
  return { ...fields, id: crypto.randomUUID() };
}

/** Ask what a typed text would save: for a new row, or as a correction of `row`. */
export async function meaningOf(text, row) {
  const reply = await request("meaning", { text: text.slice(0, LONGEST_TEXT), row });
  return reply.error ? { choices: [], refusal: reply.error } : reply;
}
