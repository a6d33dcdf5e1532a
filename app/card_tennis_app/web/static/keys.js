// @ts-check
// The keyboard, during a match.

import { $ } from "./common.js";
import { pressKey } from "./court.js";
import { isSettling, SETTLING } from "./feedback.js";
import { pressWatchKey } from "./pace.js";

const PRESSES_A_CONTROL = /^(Enter| |[1-9])$/;
let justPressed = "";
/** @type {ReturnType<typeof setTimeout> | undefined} */
let forgetting;

/** Start taking keys whenever the court is in view. */
export function listenToKeys() {
  addEventListener("keydown", onKey);
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  if ($("#match").hidden || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.repeat) {
    if (PRESSES_A_CONTROL.test(event.key)) event.preventDefault(); // or a held key would press control after control
  } else if (!$("#watch").hidden) pressWatchKey(event);
  else if (isSlip(event.key)) event.preventDefault();
  else if (event.code === "KeyH") $("#hint")?.click();
  else pressKey(event);
}

/**
 * Tell whether a key is doubled, or falls on controls that have only just appeared. The pointer is guarded alike.
 * @param {string} key
 */
function isSlip(key) {
  if (PRESSES_A_CONTROL.test(key) && (key === justPressed || isSettling())) return true;
  justPressed = key;
  clearTimeout(forgetting);
  forgetting = setTimeout(() => {
    justPressed = "";
  }, SETTLING);
  return false;
}
