// The score, with the viewer's row below, as on the court.

import { $, fill, h, say } from "./common.js";

export function drawScore({ names, titles, people, remote, rules, seat: near }, frame) {
  const row = (seat) =>
    h("tr", {},
      h("th", { scope: "row" },
        h("span", {}, remote && seat === near ? say("{} (you)", names[seat]) : names[seat]),
        frame.server === seat && frame.mover !== null && h("img", { src: "ball.svg", alt: say("serving") })),
      frame.board.map((games) => h("td", { title: say("Games") }, games[seat])),
      h("td", { class: "points", title: say("Points") }, frame.points[seat] === "AD" ? say("AD") : frame.points[seat]));
  fill($("#scoreboard table"), row(1 - near), row(near));
  fill($("#call"), frame.call);
  fill($("#stake"), frame.stake);
  fill($("#setting"), people.length === 1 ? `${say(rules.surface)} · ${titles[1 - near]}` : say(rules.surface));
}
