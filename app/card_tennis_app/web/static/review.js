// After the match: statistics, the graph, luck and skill, and a second try at each mistake.

import { api, matchPath } from "./api.js";
import { drawChance, showAdvice } from "./coach.js";
import { $, button, fill, h, keepInHistory, percent, say, signed } from "./common.js";
import { draw } from "./court.js";
import { announce, notify, settle } from "./feedback.js";
import { rematchButton } from "./friend.js";
import { graph } from "./graph.js";
import { anotherTry, patiently } from "./recovery.js";

let lastRetry = null; // { id, place, scroll }: where the reader left the list of mistakes

/** The browser's history keeps whose review it is, and any retry, which has an entry of its own so that Back ends it. */
export async function review(finished, setup) {
  const match = { ...finished, seat: history.state?.seat ?? finished.seat };
  const newMatch = !setup.guestOf && h("a", { href: "#", class: !match.remote && "primary" }, say("New match"));
  const actions = [match.remote && rematchButton(match), newMatch];
  showResult(match, actions);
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
  const showOther = () => {
    keepInHistory({ seat: 1 - match.seat, retry: undefined });
    lastRetry = null;
    review(match, setup);
  };
  const row = ([title, ...cells]) => h("tr", {}, h("th", { scope: "row" }, title), cells.map((cell) => h("td", {}, cell)));
  fill($("#review"),
    h("h2", {}, match.people.length === 1 ? say("Review") : say("Review: {}", match.names[match.seat])),
    sharedScreen && button(say("Review: {}", match.names[1 - match.seat]), showOther, { id: "other-review" }),
    h("h3", {}, say("Chance of winning the match")),
    graph(found),
    h("table", {}, h("tr", {}, h("td"), match.names.map((name) => h("th", { scope: "col" }, name))), found.statistics.map(row)),
    h("h3", {}, say("Skill and luck")),
    h("table", { class: "verdict" }, found.verdict.map(([title, points]) => row([title, signed(points, 1)]))),
    found.decisions > 0 && h("h3", {}, say("Decisions: {}. Mistakes: {}", found.decisions, found.mistakes.length)),
    found.mistakes.length > 1 && h("p", { class: "note" }, say("Those that cost most of the match come first.")),
    found.mistakes.length > 0 && h("ul", {}, found.mistakes.map((mistake, place) => mistakeItem(mistake, () => beginRetry(match, mistake, place)))));
  settle();
  const open = found.mistakes[history.state?.retry];
  if (open) retry(match, open, history.state.tried);
  else returnToTheList(match);
}

function beginRetry(match, mistake, place) {
  lastRetry = { id: match.id, place, scroll: scrollY };
  if (history.state?.retry === undefined) history.pushState(history.state, "");
  keepInHistory({ retry: place });
  retry(match, mistake);
}

function returnToTheList({ id }) {
  if (lastRetry?.id === id) {
    document.querySelectorAll(".retry")[lastRetry.place]?.focus({ preventScroll: true });
    scrollTo(0, lastRetry.scroll);
  }
  lastRetry = null;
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

function firstPlayed({ advice, played }) {
  return say("You played {}.", advice.find((shot) => shot.action === played).words);
}

function mistakeItem(mistake, onRetry) {
  return h("li", {},
    h("div", {},
      h("b", {}, say("Point {}", mistake.point), ". "),
      `${firstPlayed(mistake)} ${mistake.costInWords}`,
      h("details", {}, h("summary", {}, say("Show the better shot")), mistake.advice[0].words)),
    button(say("Retry"), onRetry, { class: "retry" }));
}

/** `tried` is a shot that has been tried already: the card's place among all on the table, and the aim. */
function retry(finished, mistake, tried = null) {
  const match = { ...finished, lastPoint: null, remark: `${say("Point {}", mistake.point)}. ${firstPlayed(mistake)}` };
  const cards = mistake.frame.hands.flat(2);
  const back = button(say("Back to the result"), () => history.back());
  const judge = (card, aim) => {
    keepInHistory({ tried: { place: cards.indexOf(card), aim } });
    const listed = card.good ? card.action + aim : card.action; // a miss is listed once, as aimed left
    const shot = mistake.advice.find((one) => one.action === listed);
    const outcome = say("{}: wins the point {} of the time.", shot.words, percent(shot.chance, shot.certain));
    settle();
    draw(match, afterShot(mistake.frame, card, aim));
    fill($("#message"), shot.verdict).className = shot.starred ? "won" : shot.mistake ? "lost" : "";
    fill($("#instruction"), `${outcome} ${say("Best: {}", mistake.advice[0].words)}`);
    showAdvice(match, mistake.advice, shot);
    fill($("#actions"), button(say("Retry"), () => retry(match, mistake)), back).firstChild.focus({ preventScroll: true });
    announce(`${shot.verdict} ${$("#instruction").textContent}`);
  };
  keepInHistory({ tried });
  document.activeElement.blur(); // so that the court takes the focus
  settle();
  scrollTo(0, 0);
  fill($("#actions"), back);
  drawChance(match, mistake.matchChance);
  draw(match, mistake.frame, (_, card, aim) => judge(card, aim));
  if (tried) judge(cards[tried.place], tried.aim);
}

/** The frame with this card moved from its hand to the court. */
function afterShot(frame, card, aim) {
  const hands = frame.hands.map((seat) => seat.map((hand) => hand.filter((held) => held !== card)));
  return { ...frame, hands, mover: null, missed: !card.good, rally: [...frame.rally, { ...card, aim, seat: frame.mover }] };
}
