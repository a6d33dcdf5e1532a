// Hints, and the chance of winning the match.

import { PATIENCE, api, matchPath } from "./api.js";
import { $, button, fill, h, keepInHistory, percent, say } from "./common.js";
import { announce, notify } from "./feedback.js";

let chanceFor = null; // the match, seat and score that the bar shows, or has asked about

/** The Hint button; or between two people, the way to agree to hints. `go` takes a request for the next state. */
export function hintControls(match, go) {
  const { rules, frame, seat, hintsAgreed } = match;
  if (rules.mode !== "classic") return [];
  const consent = (text, agreed, attributes) => {
    const request = () => api(matchPath(match.id, "/consent"), { query: { seat }, body: { agreed }, patience: PATIENCE });
    return button(text, () => go(request), { id: "consent", ...attributes });
  };
  if (!match.hintsAllowed) {
    if (hintsAgreed[seat]) return [consent(say("Hints offered. Take back"), false, { class: "quiet" })];
    return [hintsAgreed[1 - seat] ? consent(say("Agree to hints for both"), true) : consent(say("Offer hints for both"), true, { class: "quiet" })];
  }
  return [
    frame.choice && button(say("Hint"), () => showHint(match, go), { id: "hint" }),
    match.people.length === 2 && consent(say("Hints off"), false, { class: "quiet" }),
  ];
}

/** Ask again for a hint that was open at this turn, as after a change of language. */
export function reopenHint({ turn }) {
  if (history.state?.hintAt === turn) $("#hint")?.click();
}

async function showHint(match, go) {
  const asked = $("#hint");
  const lost = say("The hint did not arrive. Ask for it again.");
  keepInHistory({ hintAt: match.turn });
  try {
    const advice = await api(matchPath(match.id, "/hint"), { query: { seat: match.seat, turn: match.turn } });
    if (!asked.isConnected) return; // the shot has been played meanwhile
    if ($("#error").textContent === lost) notify("");
    showAdvice(match, advice);
    announce(say("Best: {}", advice[0].words));
  } catch (error) {
    if (!asked.isConnected) return;
    keepInHistory({ hintAt: null });
    if (error.offline) notify(lost);
    else go(() => Promise.reject(error));
  }
}

/** What the friend on the other screen has just said of hints, if anything. */
export function hintNews(before, { remote, seat, names, hintsAgreed, hintsAllowed }) {
  const other = 1 - seat;
  if (!remote || hintsAgreed[other] === before.hintsAgreed[other]) return "";
  if (hintsAgreed[other]) return hintsAllowed ? say("{} agrees. Hints are on for both.", names[other]) : say("{} offers hints for both.", names[other]);
  return before.hintsAllowed ? say("{} has turned hints off.", names[other]) : say("{} takes back the offer of hints.", names[other]);
}

export function showAdvice({ legend }, advice, tried = null) {
  const titles = [say("Chance of winning the"), say("point"), say("match")];
  const row = (shot) =>
    h("tr", { class: `${shot.starred ? "sound" : "soft"} ${shot === tried ? "tried" : ""}` },
      h("td", {}, shot.starred && "★ ", shot.words),
      h("td", {}, percent(shot.chance, shot.certain)),
      h("td", {}, shot.matchChanceInWords));
  fill($("#advice"),
    h("table", {}, h("tr", {}, titles.map((title) => h("th", { scope: "col" }, title))), advice.map(row)),
    h("p", { class: "note" }, [say("Green and starred: the best shots. Grey: worse ones."), ...legend].join(" ")));
}

export function clearChance() {
  chanceFor = null;
  $("#chance-bar").value = 0;
  fill($("#chance b"));
}

/** Bring the bar up to date, if the score or the seat has changed. */
export async function showChance(match) {
  const { id, seat, frame } = match;
  const wanted = JSON.stringify([id, seat, frame.board, frame.points]);
  if (wanted === chanceFor) return;
  chanceFor = wanted;
  const reply = await api(matchPath(id, "/chance"), { query: { seat } }).catch(() => null);
  if (wanted !== chanceFor) return; // a later request has overtaken it
  if (reply) drawChance({ ...match, seat: reply.seat }, reply.chance);
  else clearChance(); // the next move asks again, and will say what is wrong
}

export function drawChance({ people, remote, names, seat }, chance) {
  const whose = people.length === 1 || remote ? "" : `${names[seat]}: `;
  $("#chance-bar").value = chance;
  fill($("#chance b"), whose + percent(chance, chance === 0 || chance === 1));
}
