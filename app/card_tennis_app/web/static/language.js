// @ts-check
// The page's language, and the button that switches it.

import { $, fill, say, stored, words } from "./common.js";

const fixedTexts = [...document.querySelectorAll("[data-t]")].map((element) => ({
  element,
  english: element.textContent,
}));

/**
 * Put the page into the user's language, now and at each switch. `redraw` is called after each.
 * @param {{ru: Record<string, string>, language?: string | null}} setup The translations, and the value of --lang.
 * @param {() => unknown} redraw
 */
export function startSpeaking({ ru, language }, redraw) {
  words.ru = ru;
  // A choice made on the page outlasts --lang, until the server is started with another.
  const key = language ? `language under ${language}` : "language";
  const choices = /** @type {Record<string, string>} */ (stored);
  $("#language").onclick = () => {
    choices[key] = words.language === "ru" ? "en" : "ru";
    speak(choices[key]);
    redraw();
  };
  speak(choices[key] ?? language ?? (navigator.language.startsWith("ru") ? "ru" : "en"));
  redraw();
}

/** @param {string} language */
function speak(language) {
  words.language = language;
  document.documentElement.lang = language;
  for (const { element, english } of fixedTexts) fill(element, say(english));
  $("#close-notice").ariaLabel = say("Close");
  fill($("#language"), language === "ru" ? "English" : "Русский");
  $("#language").lang = language === "ru" ? "en" : "ru";
}
