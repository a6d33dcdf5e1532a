// What the page tells of itself: notices, waits, and words for screen readers.

import { $, fill, h } from "./common.js";

const PATIENCE = 400; // milliseconds before a wait shows: a shorter one would only flicker
export const SETTLING = 400; // milliseconds in which new controls ignore pointer and keys: longer than a double click's gap
const ANNOUNCED = 6; // lines kept for a screen reader
let waits = 0;
let settling = null;

/** With no text, it takes the notice away. */
export function notify(text, link = undefined) {
  fill($("#error"), text, link && " ", link);
  $("#notice").hidden = !text;
}

export function announce(text) {
  const log = $("#announcer");
  log.append(h("p", {}, text));
  if (log.children.length > ANNOUNCED) log.firstChild.remove();
}

export async function showingWait(promise) {
  waits += 1;
  const timer = setTimeout(() => ($("#waiting").hidden = false), PATIENCE);
  try {
    return await promise;
  } finally {
    clearTimeout(timer);
    waits -= 1;
    if (!waits) $("#waiting").hidden = true;
  }
}

export const isSettling = () => document.body.classList.contains("settling");

/** Call it when controls appear or move, so that a late or double click cannot land on one. */
export function settle() {
  document.body.classList.add("settling");
  clearTimeout(settling);
  settling = setTimeout(() => document.body.classList.remove("settling"), SETTLING);
}
