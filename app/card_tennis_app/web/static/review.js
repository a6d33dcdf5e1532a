// After the match: statistics, the graph, luck and skill, and a second try at each mistake.

import { api, matchPath } from "./api.js";
import { drawChance, showAdvice } from "./coach.js";
import { $, button, fill, h, percent, say, signed } from "./common.js";
import { draw } from "./court.js";
import { announce, notify, settle } from "./feedback.js";
import { rematchButton } from "./friend.js";
import { graph } from "./graph.js";
import { anotherTry, patiently } from "./recovery.js";

export async function review(match, setup) {
  const newMatch = !setup.guestOf && h("a", { href: "#", class: !match.remote && "primary" }, say("New match"));
  const actions = [match.remote && rematchButton(match), newMatch];
  const result = () => showResult(match, actions);
  result();
  let found;
  try {
    found = await worked(match);
  } catch (error) {
    notify(error.message);
    await anotherTry();
    notify("");
    return review(match, setup);
  }
  const sharedScreen = match.people.length === 2 && !match.remote;
  const other = { ...match, seat: 1 - match.seat };
  const row = ([title, ...cells]) => h("tr", {}, h("th", { scope: "row" }, title), cells.map((cell) => h("td", {}, cell)));
  fill($("#review"),
    h("h2", {}, match.people.length === 1 ? say("Review") : say("Review: {}", match.names[match.seat])),
    sharedScreen && button(say("Review: {}", match.names[other.seat]), () => review(other, setup), { id: "other-review" }),
    h("h3", {}, say("Chance of winning the match")),
    graph(found),
    h("table", {}, h("tr", {}, h("td"), match.names.map((name) => h("th", { scope: "col" }, name))), found.statistics.map(row)),
    h("h3", {}, say("Skill and luck")),
    h("table", { class: "verdict" }, found.verdict.map(([title, points]) => row([title, signed(points, 1)]))),
    found.decisions > 0 && h("h3", {}, say("Decisions: {}. Mistakes: {}", found.decisions, found.mistakes.length)),
    found.mistakes.length > 1 && h("p", { class: "note" }, say("Those that cost most of the match come first.")),
    found.mistakes.length > 0 && h("ul", {}, found.mistakes.map((mistake) => mistakeItem(mistake, () => retry(match, mistake, result)))));
  settle();
}

async function worked(match) {
  const bar = h("progress", { value: 0, "aria-label": say("Reviewing") });
  fill($("#review"), h("h2", {}, say("Reviewing")), bar).hidden = false;
  for (;;) {
    const found = await patiently(() => api(matchPath(match.id, "/review"), { query: { seat: match.seat } }));
    if (found.progress === 1) return found;
    bar.value = found.progress;
  }
}

function showResult(match, actions) {
  settle();
  draw(match, { ...match.frame, message: match.frame.call, pointWinner: match.winner });
  drawChance(match, match.winner === match.seat ? 1 : 0);
  fill($("#instruction"), match.frame.message);
  fill($("#actions"), actions);
}

function mistakeItem(mistake, onRetry) {
  const played = mistake.advice.find((shot) => shot.action === mistake.played);
  return h("li", {},
    h("div", {},
      h("b", {}, say("Point {}", mistake.point), ". "),
      `${say("You played {}.", played.words)} ${mistake.costInWords}`,
      h("details", {}, h("summary", {}, say("Show the better shot")), mistake.advice[0].words)),
    button(say("Retry"), onRetry, { class: "retry" }));
}

function retry(finished, mistake, backToResult) {
  const match = { ...finished, lastPoint: null };
  const back = button(say("Back to the result"), backToResult);
  document.activeElement.blur(); // so that the court takes the focus
  settle();
  scrollTo(0, 0);
  fill($("#actions"), back);
  drawChance(match, mistake.matchChance);
  draw(match, mistake.frame, (action, card, aim) => {
    const listed = card.good ? action : card.action; // a miss is listed once, as aimed left
    const shot = mistake.advice.find((one) => one.action === listed);
    const tried = say("{}: wins the point {} of the time.", shot.words, percent(shot.chance, shot.certain));
    settle();
    draw(match, afterShot(mistake.frame, card, aim));
    fill($("#message"), shot.verdict).className = shot.mistake ? "lost" : "won";
    fill($("#instruction"), `${tried} ${say("Best: {}", mistake.advice[0].words)}`);
    showAdvice(match, mistake.advice, shot);
    fill($("#actions"), button(say("Retry"), () => retry(match, mistake, backToResult)), back).firstChild.focus({ preventScroll: true });
    announce(`${shot.verdict} ${$("#instruction").textContent}`);
  });
}

/** The frame with this card moved from its hand to the court. */
function afterShot(frame, card, aim) {
  const hands = frame.hands.map((seat) => seat.map((hand) => hand.filter((held) => held !== card)));
  return { ...frame, hands, mover: null, missed: !card.good, rally: [...frame.rally, { ...card, aim, seat: frame.mover }] };
}
