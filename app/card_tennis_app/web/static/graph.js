// The chance of winning the match, point by point.

import { h, percent, say } from "./common.js";

const [WIDTH, HEIGHT] = [310, 110]; // of the plot, in the drawing's own units
const [LEFT, TOP, RIGHT, BELOW] = [38, 8, 12, 22]; // its margins, which hold the scales

export function graph({ chances, mistakes }) {
  const points = chances.length - 1;
  const x = (point) => (point * WIDTH) / points;
  const y = (chance) => (1 - chance) * HEIGHT;
  const line = chances.map((chance, point) => `${x(point)} ${y(chance)}`).join("L");
  const shown = (chance) => percent(chance, chance === 0 || chance === 1);
  const label = say("From {} to {}", shown(Math.min(...chances)), shown(Math.max(...chances)));
  const scale = [0, 0.5, 1].flatMap((chance) => [
    h("line", { x1: 0, x2: WIDTH, y1: y(chance), y2: y(chance) }),
    h("text", { x: -6, y: y(chance) + 4, "text-anchor": "end" }, percent(chance, true)),
  ]);
  const ticks = [...new Set([0, Math.round(points / 2), points])].map((point) =>
    h("text", { x: x(point), y: HEIGHT + 16, "text-anchor": "middle" }, point));
  const marks = mistakes.map(({ point }) => h("circle", { cx: x(point), cy: y(chances[point]), r: 3 }, h("title", {}, say("Point {}", point))));
  const viewBox = [-LEFT, -TOP, LEFT + WIDTH + RIGHT, TOP + HEIGHT + BELOW].join(" ");
  return h("figure", {},
    h("svg", { viewBox, role: "img", "aria-label": label },
      h("path", { class: "area", d: `M0 ${y(0.5)}L${line}V${y(0.5)}Z` }), scale, ticks, h("path", { d: `M${line}` }), marks),
    h("figcaption", { class: "note" }, say("After each point."), mistakes.length > 0 && ` ${say("A dot marks a mistake.")}`));
}
