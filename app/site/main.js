// @ts-check
// Starts the site, and shows what the address names: the home screen, or the match.

import { leaveScreen } from "../api.js";
import { $ } from "../common.js";
import { placeBall } from "../court.js";
import { notify, settle } from "../feedback.js";
import { listenToKeys } from "../keys.js";
import { startSpeaking } from "../language.js";
import { build } from "./bots.js";
import { openBot, openHome } from "./home.js";
import { playMatch, savedSession } from "./play.js";
import { whenPlayedElsewhere } from "./storage.js";

async function show() {
  leaveScreen();
  notify("");
  settle();
  const session = location.hash === "#play" && savedSession();
  if (session) {
    $("#home").hidden = true;
    scrollTo(0, 0);
    await playMatch(session);
  } else {
    if (location.hash) history.replaceState(null, "", "#");
    $("#match").hidden = true;
    await openHome();
  }
}

function takeDroppedFiles() {
  /** @param {boolean} over */
  const mark = (over) => document.body.classList.toggle("dropping", over);
  window.addEventListener("dragover", (event) => {
    event.preventDefault();
    mark(true);
  });
  window.addEventListener("dragleave", () => mark(false));
  window.addEventListener("drop", (event) => {
    event.preventDefault();
    mark(false);
    const file = event.dataTransfer?.files[0];
    if (!file) return;
    location.hash = "";
    openBot(file);
  });
}

/** Stores the site for use offline. A new version takes over by a reload, which loses nothing. */
async function workOffline() {
  const workers = navigator.serviceWorker; // only HTTPS and localhost have them
  let controlled = Boolean(workers.controller);
  workers.addEventListener("controllerchange", () => {
    if (controlled) location.reload();
    controlled = true;
  });
  const registration = await workers.register("service-worker.js");
  // An installed app may stay open for weeks.
  document.addEventListener("visibilitychange", () => document.hidden || registration.update().catch(() => {}));
}

$("#close-notice").onclick = () => notify("");
window.addEventListener("hashchange", show);
window.addEventListener("resize", placeBall);
window.addEventListener("unhandledrejection", (event) => notify(event.reason.message));
whenPlayedElsewhere(show);
takeDroppedFiles();
listenToKeys();
startSpeaking(build, show);
workOffline().catch(() => {}); // the site then needs its host, and is otherwise the same
