// What every part of the page uses: elements, words and the server.

export const $ = (selector) => document.querySelector(selector);

/** An element. Children are added as text, never as HTML. */
export function h(tag, attributes = {}, ...children) {
  const svg = ["svg", "path", "line", "circle", "title"].includes(tag);
  const element = svg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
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

export const words = { language: "en", ru: {} };

export function say(template, ...values) {
  const text = (words.language === "ru" && Object.hasOwn(words.ru, template) && words.ru[template]) || template;
  return text.replace(/\{\}/g, () => values.shift());
}

export const percent = (share) => `${Math.round(100 * share)}%`;
export const signed = (number, digits) => (number < 0 ? "−" : "+") + Math.abs(number).toFixed(digits);
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export async function api(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`api/${path}?lang=${words.language}`, body ? post : {}).catch(() => {
    throw new Error(say("The server does not answer. Your match is saved: start the server again, and reload."));
  });
  const reply = await response.json();
  if (!response.ok) throw new Error(reply.error);
  return reply;
}

export function warn(text) {
  fill($("#error"), text).hidden = !text;
}

/** For screen readers. */
export function announce(text) {
  const log = $("#announcer");
  log.append(h("p", {}, text));
  if (log.children.length > 6) log.firstChild.remove();
}
