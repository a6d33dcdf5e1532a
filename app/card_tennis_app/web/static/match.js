// The flow of a match: whose turn it is, the pauses between shots, and the coach.

import { cardName } from "./cards.js";
import { $, announce, api, fill, h, pause, percent, say, signed, warn } from "./common.js";
import { draw } from "./court.js";
import { review } from "./review.js";

const THINKING = 650; // milliseconds
const POINT_OVER = 1900;
let visit = null; // changes whenever the user leaves a match, which ends its loop

export function leaveMatch() {
  visit = null;
}

export async function openMatch(id) {
  const mine = (visit = {});
  const here = () => visit === mine;
  let match = await api(`matches/${id}`);
  fill($("#primer ol"), match.primer.map((line) => h("li", {}, line)));
  $("#primer").open = innerWidth > 900 && match.winner === null;
  $("#review").hidden = true;
  $("#match").hidden = !here();
  showChance(match, here);

  while (here() && match.winner === null) {
    const action = await choice(match, here);
    if (!here()) return;
    match = await api(`matches/${id}/moves`, { turn: match.turn, action });
    if (!here()) return;
    announceShot(match);
    if (match.ending) {
      showChance(match, here);
      if (match.winner === null) await showEnding(match);
    }
  }
  if (here()) await review(match, here);
}

/** The user's action; or, after a pause, null for the agent's. */
function choice(match, here) {
  fill($("#actions"));
  if (match.watching || match.frame.mover === 1) {
    draw(match, match.frame);
    return pause(THINKING).then(() => null);
  }
  const { rules, frame } = match;
  if (rules.mode === "classic" && (rules.refill || !frame.forced)) {
    fill($("#actions"), h("button", { id: "hint", onclick: () => showHint(match, here) }, say("Hint")));
  }
  announce(`${frame.message}. ${frame.forced ? say("No card will do.") : ""}`);
  return new Promise((resolve) => draw(match, frame, resolve));
}

function showEnding(match) {
  draw(match, match.ending);
  const skipped = new Promise((onclick) => fill($("#actions"), h("button", { id: "next", onclick }, say("Next point"))));
  return Promise.race([skipped, pause(POINT_OVER)]);
}

function announceShot({ ending, frame, names }) {
  const shot = (ending ?? frame).rally.at(-1);
  if (shot) announce(`${names[shot.seat]}: ${cardName(shot)}.`);
  if (ending) announce(`${ending.message} ${ending.call}. ${ending.stake}`);
}

async function showHint(match, here) {
  const button = $("#hint");
  const advice = await api(`matches/${match.id}/hint`).catch((error) => warn(error.message));
  if (!advice || !here() || !button.isConnected) return;
  const { refill } = match.rules;
  const titles = [say("Shot"), say("Wins the point"), ...(refill ? [say("Cards kept")] : [])];
  const row = (shot) =>
    h("tr", { class: shot.mistake ? "soft" : "sound" },
      h("td", {}, shot.words), h("td", {}, percent(shot.chance)), refill && h("td", {}, signed(shot.kept, 2)));
  fill($("#advice"), h("tr", {}, titles.map((title) => h("th", {}, title))), advice.map(row));
  announce(say("Best: {}", advice[0].words));
}

async function showChance(match, here) {
  const reply = await api(`matches/${match.id}/chance`).catch(() => null); // the next move will say what is wrong
  if (!reply || !here()) return;
  $("#chance-bar").value = reply.chance;
  fill($("#chance b"), `${match.watching ? `${match.names[0]} ` : ""}${percent(reply.chance)}`);
}
