// After a request has failed: say why, and offer the way on.

import { PATIENCE, api, matchPath, pause } from "./api.js";
import { $, agentName, button, fill, h, say } from "./common.js";
import { draw } from "./court.js";
import { announce, notify, settle } from "./feedback.js";

const RETRY_EVERY = 1500; // milliseconds

/** Ask until the server answers, and say meanwhile that it does not. `ask` is told whether it has failed before. */
export async function patiently(ask) {
  for (let failed = false; ; failed = true) {
    try {
      const reply = await ask(failed);
      if (failed) notify("");
      return reply;
    } catch (error) {
      if (!error.offline) throw error;
      if (!failed) notify(error.message);
    }
    await pause(RETRY_EVERY);
  }
}

/** The match as the server has it, once play can go on. */
export async function recover(match, error, setup) {
  const reload = () => patiently(() => api(matchPath(match.id), { query: { seat: match.seat }, patience: PATIENCE }));
  // Only a person's own move may be offered again at once: anything else would fail over and over.
  let next = error.offline || isMine(match) ? reload : null;
  for (;;) {
    if (error.status === 403) return noWayOn(match, error.message);
    if (error.status === 404) {
      const link = !setup.guestOf && h("a", { href: "#", class: "primary" }, say("New match"));
      return noWayOn(match, say("This match has been removed."), link);
    }
    notify(error.message);
    const asked = !next;
    next ??= await (error.replace == null ? anotherTry(reload) : substitute(match, error.replace));
    try {
      const state = await next();
      if (asked || error.offline) notify("");
      return state;
    } catch (later) {
      [error, next] = [later, null];
    }
  }
}

const isMine = ({ frame, seat, people }) => frame.mover === seat && people.includes(seat);

export function anotherTry(then) {
  settle();
  return new Promise((resolve) => fill($("#actions"), button(say("Try again"), () => resolve(then), { class: "primary" })));
}

/** There is no way on, so this never ends. */
function noWayOn(match, message, link) {
  notify("");
  draw({ ...match, lastPoint: null }, { ...match.frame, mover: null, message });
  announce($("#message").textContent);
  $("#invite").hidden = $("#watch").hidden = true;
  fill($("#actions"), link);
  return new Promise(() => {});
}

async function substitute(match, seat) {
  const { agents } = await patiently(() => api("setup")); // not those of when the page was opened
  settle();
  return new Promise((resolve) => {
    const pick = (agent) => resolve(() => api(matchPath(match.id, "/substitute"), { body: { seat, agent: agent.id } }));
    fill($("#actions"), h("p", {}, say("Play on with:")), agents.map((agent) => button(agentName(agent), () => pick(agent))));
  });
}
