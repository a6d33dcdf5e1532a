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

/** For a request that is safe to send again: the milliseconds after which its connection is taken for dead. */
export const PATIENCE = 10_000;

/**
 * Options: `body` makes it a POST; `query`; `method`; `quiet` hides the wait; after `patience` milliseconds it fails
 * as if the server were down; and `signal` abandons it, as leaving the screen does.
 */
export async function api(path, options = {}) {
  if (options.signal?.aborted) return forever();
  const reply = request(path, options);
  return whileHere(options.quiet ? reply : showingWait(reply), options.signal);
}

async function request(path, { body, query, method = body ? "POST" : "GET", patience, signal }) {
  const address = `api/${path}?${new URLSearchParams({ lang: words.language, ...query })}`;
  const headers = body ? { "Content-Type": "application/json" } : {};
  const stop = new AbortController();
  const giveUp = () => stop.abort();
  for (const one of [visit.signal, signal]) one?.addEventListener("abort", giveUp, { signal: stop.signal });
  const timer = patience && setTimeout(giveUp, patience);
  let response, reply;
  try {
    response = await fetch(address, { method, headers, body: JSON.stringify(body), signal: stop.signal });
    reply = await response.json();
  } catch {
    throw Object.assign(new Error(say("The server does not answer. Your matches are saved.")), { offline: true });
  } finally {
    clearTimeout(timer);
    giveUp(); // which takes the listeners off
  }
  if (!response.ok) throw Object.assign(new Error(reply.error), reply, { status: response.status });
  return reply;
}

export async function whileHere(promise, wanted = undefined) {
  const { signal } = visit;
  await promise.catch(() => {});
  return signal.aborted || wanted?.aborted ? forever() : promise;
}
