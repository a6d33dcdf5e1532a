// Starts the page, and shows what the address names: the form, a match, or the person's habits.

import { api, leaveScreen, matchPath } from "./api.js";
import { $, fill, say, stored, words } from "./common.js";
import { placeBall, pressKey } from "./court.js";
import { notify, settle } from "./feedback.js";
import { openForm } from "./form.js";
import { showHabits } from "./habits.js";
import { playMatch } from "./match.js";
import { pressWatchKey } from "./pace.js";
import { patiently } from "./recovery.js";
import { listSaved } from "./saved.js";

const fixedTexts = [...document.querySelectorAll("[data-t]")].map((element) => [element, element.textContent]);
$("#close-notice").onclick = () => notify("");
let setup = await patiently(() => api("setup"));
words.ru = setup.ru;
// A choice made on the page outlasts --lang, until the server is started with another.
const languageKey = setup.language ? `language under ${setup.language}` : "language";

function speak(language) {
  document.documentElement.lang = words.language = language;
  for (const [element, english] of fixedTexts) fill(element, say(english));
  $("#close-notice").ariaLabel = say("Close");
  fill($("#language"), language === "ru" ? "English" : "Русский").lang = language === "ru" ? "en" : "ru";
  show();
}

async function show() {
  leaveScreen();
  notify("");
  settle();
  const id = idInAddress() || setup.guestOf;
  $("#match").hidden = $("#habits").hidden = true;
  if (!id) return openHome();
  $("#home").hidden = true;
  if (id === "/habits") return showHabits(); // no record's name has a slash
  let match;
  try {
    match = await patiently(() => api(matchPath(id)));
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
    await listSaved();
    if (history.state.skip) $("#saved").scrollIntoView();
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

$("#language").onclick = () => speak((stored[languageKey] = words.language === "ru" ? "en" : "ru"));
addEventListener("hashchange", show);
addEventListener("resize", placeBall);
addEventListener("unhandledrejection", (event) => notify(event.reason.message));
addEventListener("keydown", (event) => {
  if ($("#match").hidden || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.repeat) {
    if (["Enter", " "].includes(event.key)) event.preventDefault(); // or a held key would press control after control
  } else if (!$("#watch").hidden) pressWatchKey(event);
  else if (event.code === "KeyH") $("#hint")?.click();
  else pressKey(event);
});
speak(stored[languageKey] ?? setup.language ?? (navigator.language.startsWith("ru") ? "ru" : "en"));
