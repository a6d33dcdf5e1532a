// Requests and pauses. Once the user leaves a screen, those that it began never end, and so neither does its code go on.

import { say, words } from "./common.js";
import { showingWait } from "./feedback.js";

const forever = () => new Promise(() => {});
let visit = new AbortController();

export function leaveScreen() {
  visit.abort();
  visit = new AbortController();
}

export const pause = (milliseconds) => whileHere(new Promise((resolve) => setTimeout(resolve, milliseconds)));
export const matchPath = (id, part = "") => `matches/${encodeURIComponent(id)}${part}`;

/** Options: `body` makes it a POST; `query`; `method`; `stop`, an AbortController; `quiet` hides the wait. */
export function api(path, options = {}) {
  const reply = request(path, options);
  return whileHere(options.quiet ? reply : showingWait(reply));
}

async function request(path, { body, query, method = body ? "POST" : "GET", stop = new AbortController() }) {
  const address = `api/${path}?${new URLSearchParams({ lang: words.language, ...query })}`;
  const headers = body ? { "Content-Type": "application/json" } : {};
  visit.signal.addEventListener("abort", () => stop.abort(), { signal: stop.signal });
  let response, reply;
  try {
    response = await fetch(address, { method, headers, body: JSON.stringify(body), signal: stop.signal });
    reply = await response.json();
  } catch {
    throw Object.assign(new Error(say("The server does not answer. Your matches are saved.")), { offline: true });
  }
  if (!response.ok) throw Object.assign(new Error(reply.error), reply, { status: response.status });
  return reply;
}

export async function whileHere(promise) {
  const { signal } = visit;
  await promise.catch(() => {});
  return signal.aborted ? forever() : promise;
}
