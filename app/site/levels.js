// @ts-check
// How a champion's file plays at each level. A test holds it to the levels of the Python package.

/** @import { Bot, Match, Position, Rules } from "../card-tennis.mjs" */
import { actionOf, beats, direction, observe } from "../card-tennis.mjs";
import { isGood } from "./view.js";

const RANKS = "2 3 4 5 6 7 8 9 10 J Q K A".split(" ");
/** @type {Partial<Position>} */
const AT_MATCH_POINT = { points: [7, 6], games: [6, 6], tiebreak: true };

/**
 * Returns the probability of each action, for a level that plays a share of its shots at random.
 * @param {Bot} champion
 * @param {number} randomShare that share
 * @param {Match} match
 */
export async function levelProbabilities(champion, randomShare, match) {
  const allowed = allowedActions(match);
  const choices = allowed.reduce((sum, one) => sum + one);
  const savesNoCard = match.rules.refill && match.rules.match === "point";
  const best = savesNoCard
    ? await champion.probabilities({ ...match.position, ...AT_MATCH_POINT }, hardestOf(allowed, match))
    : await champion.probabilities(match.position, allowed);
  return best.map((share, action) => (1 - randomShare) * share + (randomShare * allowed[action]) / choices);
}

/**
 * Returns the mask of those allowed shots whose cards are the hardest to answer.
 * @param {Int8Array} allowed
 * @param {Match} match
 */
function hardestOf(allowed, { rules, shots, legalShots }) {
  const way = direction(rules, shots.length + 1);
  const replies = RANKS.slice(-rules.ranks).map((rank) => `${rank}S`);
  const answers = Array.from(allowed, () => Infinity);
  for (const shot of legalShots) {
    const action = actionOf(rules, shot);
    if (!allowed[action] || !("card" in shot)) continue;
    answers[action] = replies.filter((reply) => beats(rules, reply, shot.card, way)).length;
  }
  return Int8Array.from(answers, (count) => Number(count === Math.min(...answers)));
}

/**
 * Returns the mask of legal actions. With `refill` a miss can save a card, but none is allowed that may end the match.
 * @param {Match} match
 */
function allowedActions(match) {
  const { rules, position } = match;
  const { mask } = observe(rules, position);
  const misses = match.legalShots.filter((shot) => "card" in shot && !isGood(match, shot.card));
  if (rules.refill && misses.length < match.legalShots.length && mayEndTheMatch(rules, position)) {
    for (const miss of misses) mask[actionOf(rules, miss)] = 0;
  }
  return mask;
}

/**
 * Returns whether the point could decide a match. A Bot is not told the format, so any set point counts, and so
 * does deuce.
 * @param {Rules} rules
 * @param {Position} position
 */
function mayEndTheMatch(rules, { points, games, tiebreak }) {
  if (rules.match === "point") return true;
  return [0, 1].some((player) => {
    const lead = points[player] - points[1 - player];
    if (tiebreak) return points[player] >= 6 && lead >= 1;
    const lastGame = rules.match === "game" || (games[player] >= 5 && games[player] > games[1 - player]);
    return lastGame && points[player] >= 3 && lead >= 0;
  });
}
