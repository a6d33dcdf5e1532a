// The flow of a match: whose turn it is, and the pauses between shots.

import { PATIENCE, api, matchPath } from "./api.js";
import { cardName } from "./cards.js";
import { clearChance, hintControls, hintNews, reopenHint, showChance } from "./coach.js";
import { $, button, fill, h, keepInHistory, say } from "./common.js";
import { draw, keyHelp, playAnyCard } from "./court.js";
import { announce, notify, settle } from "./feedback.js";
import { showInvitation, waitForNews } from "./friend.js";
import { beat, forcedMissSwitch, offerPause } from "./pace.js";
import { patiently, recover } from "./recovery.js";
import { review } from "./review.js";

const THINKING = 650; // milliseconds before an agent's shot, so that the last one can be seen
const POINT_OVER = 1200; // milliseconds before the next deal; the point itself stays in view for longer

export async function playMatch(match, setup) {
  fill($("#primer ol"), match.primer.map((line) => h("li", {}, line)));
  fill($("#keys"), keyHelp(match));
  offerPause(match);
  $("#primer").open = innerWidth > 900 && match.winner === null && !match.remote;
  $("#review").hidden = $("#invite").hidden = true;
  $("#match").hidden = false;
  clearChance();
  if (match.winner === null) showChance(match);

  while (match.winner === null) {
    const before = match;
    if (match.remote && !setup.guestOf) showInvitation(match);
    try {
      match = await nextState(match);
      if (match.stale) notify(say("This match has moved on in another window. Here it is now."));
      else if (match.turn !== before.turn || String(match.hintsAgreed) !== String(before.hintsAgreed)) notify(hintNews(before, match));
    } catch (error) {
      match = await recover(match, error, setup);
    }
    if (match.winner === null) showChance(match);
    if (match.turn !== before.turn) await showShot(match, before.seat);
  }
  $("#invite").hidden = $("#watch").hidden = true;
  clearChance();
  await review(match, setup);
}

/**
 * Wait for whatever comes first: the user, an agent, or news of a friend. Each hands `go` the request that follows,
 * which is sent until the server answers.
 */
async function nextState(match) {
  const stop = new AbortController();
  try {
    const request = await new Promise((go, fail) => {
      offerTurn(match, go);
      if (match.remote) waitForNews(match, stop.signal).then((news) => go(() => news), fail);
    });
    stop.abort();
    fill($("#actions"));
    return await patiently(request);
  } finally {
    stop.abort();
    if (history.state?.shot) keepInHistory({ shot: null });
  }
}

function offerTurn(match, go) {
  const { frame, seat, turn } = match;
  const options = { query: { seat }, patience: PATIENCE };
  const move = (action) => go((failed) => {
    if (action !== null) keepInHistory({ shot: { turn, action } }); // a change of language abandons the request
    if (failed && action !== null) fill($("#instruction"), say("Your shot will be played as soon as the server answers."));
    return api(matchPath(match.id, "/moves"), { ...options, body: { turn, action } });
  });
  if (match.people.includes(frame.mover)) settle(); // an agent's turn brings no controls
  if (history.state?.shot?.turn === turn) {
    draw(match, frame);
    move(history.state.shot.action);
  } else if (match.covered) {
    draw(match, frame);
    const uncover = () => go(() => api(matchPath(match.id), options));
    fill($("#instruction"), say("Pass the screen to {}.", match.names[seat]));
    fill($("#actions"), button(say("Show my cards"), uncover, { id: "uncover", class: "primary" }));
    $("#message").focus({ preventScroll: true }); // a Tab short of the button, so that no key pressed twice reaches it
  } else if (!match.people.includes(frame.mover)) {
    draw(match, frame);
    fill($("#actions"));
    beat(THINKING).then(() => move(null));
  } else {
    const mine = frame.mover === seat;
    fill($("#actions"), hintControls(match, go), mine && match.rules.mode === "classic" && forcedMissSwitch(frame, playAnyCard));
    draw(match, frame, mine ? move : null);
    reopenHint(match);
    if (mine) announce(`${frame.message}. ${frame.wrap} ${frame.forced ? say("No card will do.") : ""}`);
    else fill($("#instruction"), match.joined ? say("Waiting for their shot.") : say("Waiting for your friend to open the link."));
  }
}

/** `seat` is whose side the shot was seen from: a shared screen turns round only with the next deal. */
export async function showShot(match, seat) {
  const { ending, frame, names } = match;
  const shot = (ending ?? frame).rally.at(-1);
  if (shot) announce(`${names[shot.seat]}: ${cardName(shot)}.`);
  if (!ending) return;
  announce(`${ending.message} ${ending.call}. ${ending.stake} ${match.remark ?? ""}`);
  if (match.winner !== null) return;
  fill($("#actions"));
  draw({ ...match, seat }, ending);
  await beat(POINT_OVER);
}
