// @ts-check
// The rules in a minute, for the options in play. A test holds it to the server's.

/** @import { Rules } from "../card-tennis.mjs" */
import { rankName } from "../cards.js";
import { say } from "../common.js";
import { lowestRank } from "./view.js";

/**
 * @param {Rules} rules
 * @returns {string[]}
 */
export const rulesInAMinute = (rules) => [...cards(rules), ...hands(rules), ...scoring(rules)];

/** @param {Rules} rules */
function cards(rules) {
  const surfaces = {
    clay: say("On clay, each card must be higher than the last."),
    hard: say("On a hard court, each card must be lower than the last."),
    grass: say("On grass, two replies go higher, the next two lower, and so on."),
  };
  const lowest = rankName(lowestRank(rules));
  return [
    ...(rules.ranks < 13 ? [say("The deck is small: it has only the ranks from {} to the ace.", lowest)] : []),
    say("The server plays any card. Then you take turns, and whoever cannot beat the last card loses the point."),
    surfaces[rules.surface],
    say("The ace is the top card, but the {} counts as higher than the ace. Suits do not matter.", lowest),
    rules.ties === "good" ? say("A card of the same rank is good.") : say("A card of the same rank is a miss."),
  ];
}

/** @param {Rules} rules */
function hands(rules) {
  if (rules.mode === "random") {
    return [say("You pick your cards from a face-down pile, so it is all luck. An empty pile loses the point.")];
  }
  const lines = [
    say("You hold a left hand and a right hand. Aim each shot at one of your opponent's: they answer from it."),
    say("A good shot aimed at an empty hand wins the point at once."),
  ];
  if (rules.open_hands) lines.push(say("All four hands lie face up."));
  if (!rules.refill) return [...lines, say("Every point has a fresh deal.")];
  lines.push(say("You draw after every shot, and keep your hands from point to point."));
  if (rules.match === "point") return lines;
  return [
    ...lines,
    say("So do not just lead with your best card: save it for big points, and shed weak cards on others."),
    say("Watch the discards and the last misses: a hand that has missed is likely to be weak."),
  ];
}

/** @param {Rules} rules */
function scoring(rules) {
  if (rules.match === "point") return [say("One point decides the match.")];
  if (rules.match === "tiebreak") {
    return [
      say("The match is one tiebreak: the first to 7 points wins, two points clear."),
      say("The serve changes after the first point, and then after every two."),
    ];
  }
  const deuce = rules.no_ad
    ? say("40-40 is deuce, and the next point takes the game.")
    : say("40-40 is deuce: from there it takes two points in a row.");
  const lines = [say("A game is scored as in tennis: 15, 30, 40, game."), deuce];
  if (rules.match === "game") return [...lines, say("One game decides the match.")];
  return [...lines, say("The serve changes every game. Six games take a set, two games clear."), ...sets(rules)];
}

/** @param {Rules} rules */
function sets(rules) {
  const atSixAll = {
    tiebreak: say("a tiebreak to 7 points"),
    tiebreak_10: say("a tiebreak to 10 points"),
    advantage: say("play until someone is two games clear"),
  };
  if (rules.match === "set") return [say("At 6-6: {}.", atSixAll[rules.final_set]), say("One set decides the match.")];
  const lines = [say("At 6-6: {}.", atSixAll.tiebreak)];
  if (rules.final_set !== "tiebreak") lines.push(say("At 6-6 in the final set: {}.", atSixAll[rules.final_set]));
  return [...lines, say("The first to win {} sets takes the match.", rules.match === "best_of_3" ? 2 : 3)];
}
