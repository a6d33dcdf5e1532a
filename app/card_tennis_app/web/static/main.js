// Starts the page, and shows what the address names: the form, a match, or the person's habits.

import { PATIENCE, api, leaveScreen, matchPath } from "./api.js";
import { $, keepInHistory } from "./common.js";
import { placeBall } from "./court.js";
import { notify, settle } from "./feedback.js";
import { openForm } from "./form.js";
import { showHabits } from "./habits.js";
import { listenToKeys } from "./keys.js";
import { startSpeaking } from "./language.js";
import { playMatch } from "./match.js";
import { patiently } from "./recovery.js";
import { listSaved } from "./saved.js";

$("#close-notice").onclick = () => notify("");
let setup = await patiently(() => api("setup"));

async function show() {
  leaveScreen();
  notify("");
  settle();
  // A guest's link opens the latest rematch. With the match in the address, a reload stays with this one.
  if (setup.guestOf && !idInAddress()) history.replaceState(null, "", `#${encodeURIComponent(setup.guestOf)}`);
  const id = idInAddress();
  $("#match").hidden = $("#habits").hidden = true;
  if (!id) return openHome();
  $("#home").hidden = true;
  if (id === "/habits") return showHabits(); // no record's name has a slash
  let match;
  try {
    match = await patiently(() => api(matchPath(id), { patience: PATIENCE }));
  } catch (error) {
    if (!setup.guestOf) await openHome();
    return notify(error.message);
  }
  scrollTo(0, 0);
  await playMatch(match, setup);
}

async function openHome() {
  const refresh = async () => (setup = await patiently(() => api("setup"))); // the server may have been restarted
  try {
    openForm(await refresh(), refresh);
    $("#home").hidden = false;
    scrollTo(0, 0);
    await listSaved();
    if (history.state.scroll !== undefined) scrollTo(0, history.state.scroll);
    else if (history.state.skip) $("#saved").scrollIntoView();
  } catch (error) {
    notify(error.message);
  }
}

function idInAddress() {
  try {
    return decodeURIComponent(location.hash.slice(1));
  } catch {
    return location.hash.slice(1); // typed by hand, with a bare %
  }
}

// The browser cannot restore a place on a screen that is drawn only after it has tried.
addEventListener("click", (event) => event.target.closest("a, #language") && keepInHistory({ scroll: scrollY }), { capture: true });
addEventListener("popstate", show);
addEventListener("resize", placeBall);
addEventListener("unhandledrejection", (event) => notify(event.reason.message));
listenToKeys();
startSpeaking(setup, show);
