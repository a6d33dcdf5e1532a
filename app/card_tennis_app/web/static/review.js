// After the match: statistics, the graph, luck and skill, and a second try at each mistake.

import { $, announce, api, fill, h, percent, say, signed } from "./common.js";
import { draw } from "./court.js";

export async function review(match, here) {
  showResult(match);
  const bar = h("progress", { value: 0, "aria-label": say("Reviewing") });
  fill($("#review"), h("h2", {}, say("Reviewing")), bar).hidden = false;
  let found;
  do {
    found = await api(`matches/${match.id}/review`);
    if (!here()) return;
    bar.value = found.progress;
  } while (found.progress < 1);

  const cells = (tag, row) => h("tr", {}, row.map((cell) => h(tag, {}, cell)));
  fill($("#review"),
    h("h2", {}, say("Review")),
    h("h3", {}, say("Chance of winning the match")),
    graph(found, match.names),
    h("table", {}, cells("th", ["", ...match.names]), found.statistics.map((row) => cells("td", row))),
    h("h3", {}, say("Skill and luck")),
    h("table", { class: "verdict" }, found.verdict.map(([title, points]) => cells("td", [title, signed(points, 1)]))),
    found.decisions > 0 && h("h3", {}, say("Mistakes: {} in {} decisions", found.mistakes.length, found.decisions)),
    h("ul", {}, found.mistakes.map((mistake) => mistakeItem(match, mistake))));
}

function showResult(match) {
  draw(match, { ...match.frame, message: match.frame.call, pointWinner: match.winner });
  fill($("#instruction"), match.frame.message);
  fill($("#actions"), h("a", { href: "#", class: "primary" }, say("New match")));
}

function graph({ chances, mistakes }, names) {
  const [width, height] = [360, 110];
  const at = (point) => [(point * width) / (chances.length - 1), (1 - chances[point]) * height];
  const line = chances.map((_, point) => at(point).join(" ")).join("L");
  const label = say("From {} to {}", percent(Math.min(...chances)), percent(Math.max(...chances)));
  const drawing = h("svg", { viewBox: `-4 -4 ${width + 8} ${height + 8}`, role: "img", "aria-label": label },
    h("path", { class: "area", d: `M0 ${height / 2}L${line}V${height / 2}Z` }),
    h("line", { x1: 0, x2: width, y1: height / 2, y2: height / 2 }),
    h("path", { d: `M${line}` }),
    mistakes.map(({ point }) => h("circle", { cx: at(point)[0], cy: at(point)[1], r: 3 }, h("title", {}, say("Point {}", point)))));
  return h("figure", {}, h("small", {}, names[0]), drawing, h("small", {}, names[1]));
}

function mistakeItem(match, mistake) {
  const played = mistake.advice.find((shot) => shot.action === mistake.played);
  return h("li", {},
    h("div", {},
      h("b", {}, say("Point {}", mistake.point), ". "),
      say("You played {}. That cost {} of a point.", played.words, played.cost.toFixed(2)),
      h("details", {}, h("summary", {}, say("Show the better shot")), mistake.advice[0].words)),
    h("button", { class: "retry", onclick: () => retry(match, mistake) }, say("Retry")));
}

function retry(match, mistake) {
  const back = h("button", { onclick: () => showResult(match) }, say("Back to the result"));
  document.activeElement.blur(); // so that the court takes the focus
  fill($("#actions"), back);
  scrollTo(0, 0);
  draw(match, mistake.frame, (action) => {
    // A miss is listed once, as aimed left.
    const shot = [action, action - 1].map((one) => mistake.advice.find((other) => other.action === one)).find(Boolean);
    const verdict = shot.mistake ? say("That still costs {} of a point.", shot.cost.toFixed(2)) : say("Good shot!");
    fill($("#message"), verdict).className = shot.mistake ? "lost" : "won";
    fill($("#instruction"), say("Best: {}", mistake.advice[0].words));
    fill($("#actions"), h("button", { onclick: () => retry(match, mistake) }, say("Retry")), back).firstChild.focus();
    announce(`${verdict} ${$("#instruction").textContent}`);
  });
}
