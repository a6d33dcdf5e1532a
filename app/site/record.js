// @ts-check
// The person's record against each level on each surface.

/** @import { Match, Rules } from "../card-tennis.mjs" */
/** @import { Level, Opponent } from "./storage.js" */
import { button, fill, h, say } from "../common.js";
import { LEVELS } from "./bots.js";
import { read, write } from "./storage.js";
import { PERSON } from "./view.js";

/** @type {Rules["surface"][]} */
const SURFACES = ["clay", "hard", "grass"];

/**
 * @param {Level} level
 * @param {Rules["surface"]} surface
 */
function resultsAgainst(level, surface) {
  const [won, lost] = read("record")?.[`${level} ${surface}`] ?? [0, 0];
  return { won, lost };
}

/**
 * Adds a finished match to the record. One in Random mode is all luck, and does not count.
 * @param {Match} match
 * @param {Opponent} opponent
 */
export function countResult({ rules, score }, opponent) {
  if (!("level" in opponent) || rules.mode === "random") return;
  const { won, lost } = resultsAgainst(opponent.level, rules.surface);
  /** @type {[number, number]} */
  const results = score.winner === PERSON ? [won + 1, lost] : [won, lost + 1];
  write("record", { ...read("record"), [`${opponent.level} ${rules.surface}`]: results });
}

/**
 * Fills the panel with the record, and offers the first level and surface that is still unbeaten.
 * @param {HTMLElement} panel
 * @param {(level: Level, surface: Rules["surface"]) => void} challenge
 */
export function drawRecord(panel, challenge) {
  const heads = SURFACES.map((surface) => h("th", { scope: "col" }, say(surface)));
  const rows = LEVELS.map((level) => {
    const cells = SURFACES.map((surface) => cell(level, surface));
    return h("tr", {}, h("th", { scope: "row" }, say(level)), cells);
  });
  const pairings = LEVELS.flatMap((level) => SURFACES.map((surface) => ({ level, surface })));
  const next = pairings.find(({ level, surface }) => resultsAgainst(level, surface).won === 0);
  const offer = next
    ? button(
        say("Next to beat: {}, {}", say(next.level), say(next.surface)),
        () => challenge(next.level, next.surface),
        { id: "next" },
      )
    : h("p", { class: "won" }, say("You have beaten every level on every surface."));
  const table = h("table", {}, h("tr", {}, h("td"), heads), rows);
  fill(
    panel,
    h("h2", {}, say("Your record")),
    table,
    h("p", { class: "note" }, say("Matches won and lost, in Classic.")),
    offer,
  );
}

/**
 * @param {Level} level
 * @param {Rules["surface"]} surface
 */
function cell(level, surface) {
  const { won, lost } = resultsAgainst(level, surface);
  return h("td", { class: won ? "won" : "soft" }, `${won}–${lost}`);
}
