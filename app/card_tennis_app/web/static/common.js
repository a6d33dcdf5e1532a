// What every part of the page uses: elements and words.

export const $ = (selector) => document.querySelector(selector);
const SVG_TAGS = ["svg", "path", "line", "circle", "text", "title"];

/** An element. Children are added as text, never as HTML. */
export function h(tag, attributes = {}, ...children) {
  const element = SVG_TAGS.includes(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat().filter((child) => child || child === 0));
  return element;
}

export const button = (text, onclick, attributes = {}) => h("button", { type: "button", onclick, ...attributes }, text);

/** A browser that blocks storage throws on the very word. */
function storage(name) {
  try {
    return globalThis[name] ?? {};
  } catch {
    return {};
  }
}

/** What outlasts a reload: for good, and for as long as this tab. */
export const stored = storage("localStorage");
export const storedForTab = storage("sessionStorage");

/** Keep these with the browser's entry for this screen, where they outlast a reload, a change of language, and Back. */
export const keepInHistory = (values) => history.replaceState({ ...history.state, ...values }, "");

export const words = { language: "en", ru: {} };

export function say(template, ...values) {
  const text = (words.language === "ru" && Object.hasOwn(words.ru, template) && words.ru[template]) || template;
  return text.replace(/\{\}/g, () => values.shift());
}

/** One of our own agents is translated. A user's Bot keeps its name, whatever word that is. */
export const agentName = ({ name, fixedRules }) => (fixedRules ? name : say(name));

/** 0% and 100% are kept for what is certain. */
export function percent(share, certain = false) {
  const whole = Math.round(100 * share);
  if (certain || (whole > 0 && whole < 100)) return `${whole}%`;
  return whole ? ">99%" : "<1%";
}

export function signed(number, digits) {
  const format = { minimumFractionDigits: digits, maximumFractionDigits: digits, signDisplay: "exceptZero" };
  return number.toLocaleString(words.language, format).replace("-", "−");
}

/** Return an ISO time in the browser's own zone and the page's language, or nothing if it is no time. */
export function localTime(iso) {
  const time = new Date(iso);
  return isNaN(time) ? "" : time.toLocaleString(words.language, { dateStyle: "medium", timeStyle: "short" });
}

/** Green for the viewer's own, red for the other's, and neither when nobody on this screen has a side. */
export function outcomeClass({ seat, people, remote }, winner) {
  const hasSide = people.length === 1 || remote;
  if (!hasSide || winner == null) return "";
  return winner === seat ? "won" : "lost";
}
