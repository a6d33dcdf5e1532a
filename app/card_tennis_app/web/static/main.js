// Starts the page, and shows what the address names: the form, or a match.

import { $, api, fill, say, warn, words } from "./common.js";
import { placeBall, pressKey } from "./court.js";
import { openHome } from "./home.js";
import { leaveMatch, openMatch } from "./match.js";

const setup = await api("setup");
const fixedTexts = [...document.querySelectorAll("[data-t]")].map((element) => [element, element.textContent]);
words.ru = setup.ru;

function speak(language) {
  document.documentElement.lang = words.language = language;
  for (const [element, english] of fixedTexts) fill(element, say(english));
  fill($("#language"), language === "ru" ? "English" : "Русский").lang = language === "ru" ? "en" : "ru";
  show();
}

async function show() {
  const id = location.hash.slice(1);
  leaveMatch();
  warn("");
  $(id ? "#home" : "#match").hidden = true;
  try {
    await (id ? openMatch(id) : openHome(setup));
  } catch (error) {
    warn(error.message);
    if (id && $("#match").hidden) await openHome(setup).catch(() => {});
  }
}

$("#language").onclick = () => speak((localStorage.language = words.language === "ru" ? "en" : "ru"));
addEventListener("hashchange", show);
addEventListener("resize", placeBall);
addEventListener("keydown", (event) => {
  if ($("#match").hidden || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (event.code === "KeyH") $("#hint")?.click();
  else if (["Enter", " "].includes(event.key) && event.target === document.body) $("#next")?.click();
  else pressKey(event);
});
speak(setup.language ?? localStorage.language ?? (navigator.language.startsWith("ru") ? "ru" : "en"));
