// @ts-check
// The game in words. It is the JavaScript version of the Python package's umpire, and a test holds it to that.

/** @import { Card, PlayedShot, Player, Point, Rules, Score } from "../card-tennis.mjs" */
/** @import { View } from "./view.js" */
import { direction } from "../card-tennis.mjs";
import { rankName } from "../cards.js";
import { say } from "../common.js";
import { lowestRank, rankOf, shownAfter } from "./view.js";

const CALLS = ["0", "15", "30", "40"];

/** Returns the players' names: the person's, then the computer's. */
export const names = () => [say("Player"), say("Computer")];

/** @param {Card} card */
const spoken = (card) => rankName(rankOf(card));

/** @param {number[]} pair */
const leader = (pair) => names()[pair.indexOf(Math.max(...pair))];

/** @param {number[]} pair */
const higherFirst = (pair) => [Math.max(...pair), Math.min(...pair)];

/** @param {number[]} pair */
const total = (pair) => pair[0] + pair[1];

/**
 * Returns each player's points as a scoreboard shows them.
 * @param {Score} score
 */
export function pointsOnBoard({ points, tiebreak }) {
  return points.map((own, player) => {
    if (tiebreak) return String(own);
    return own > 3 && own > points[1 - player] ? "AD" : CALLS[Math.min(own, 3)];
  });
}

/**
 * Returns the games of each set. A match shorter than a set has none to show, but for a lone game once it is won.
 * @param {Score} score
 */
export function gamesOnBoard({ rules, winner, earlierSets, games }) {
  if (["point", "tiebreak"].includes(rules.match) || (rules.match === "game" && winner === null)) return [];
  return [...earlierSets, games];
}

/**
 * Calls the score, with the server's points first, or the leader's in a tiebreak.
 * @param {Score} score
 */
export function call(score) {
  const { points, server, winner } = score;
  if (winner !== null) return result(score, winner);
  const [serving, receiving] = [points[server], points[1 - server]];
  if (score.tiebreak && total(points) > 0) {
    return serving === receiving ? say("{}-all", serving) : say("{}-{} {}", ...higherFirst(points), leader(points));
  }
  if (Math.min(...points) >= 3) {
    if (serving !== receiving) return say("Advantage {}", leader(points));
    return score.rules.no_ad ? say("Deuce, deciding point") : say("Deuce");
  }
  if (serving === receiving) return serving ? say("{}-all", CALLS[serving]) : say("Love-all");
  const text = say("{}-{}", ...[serving, receiving].map((won) => (won ? CALLS[won] : say("love"))));
  return text[0].toUpperCase() + text.slice(1);
}

/**
 * @param {Score} score
 * @param {Player} winner
 */
function result(score, winner) {
  const name = names()[winner];
  if (score.rules.match === "tiebreak") return say("{} wins the match, {}-{}", name, ...higherFirst(score.points));
  if (total(score.sets) === 0) return say("{} wins the match", name);
  const sets = gamesOnBoard(score).map((games) => say("{}-{}", games[winner], games[1 - winner]));
  return say("Game, set and match {}, {}", name, sets.join(" "));
}

/**
 * Returns what is said when this player wins a point.
 * @param {Score} before
 * @param {Player} winner
 */
export function callAfter(before, winner) {
  const score = shownAfter(before, winner);
  const { games, earlierSets } = score;
  const name = names()[winner];
  if (score.winner !== null || total(score.points) > 0) return call(score);
  if (total(score.sets) > total(before.sets)) {
    return say("Game and set {}, {}-{}", name, ...higherFirst(earlierSets[earlierSets.length - 1]));
  }
  const level = games[0] === games[1];
  const standing = level ? say("{}-all", games[0]) : say("{} leads {}-{}", leader(games), ...higherFirst(games));
  const parts = [say("Game {}", name), standing];
  if (score.tiebreak) parts.push(say("Tiebreak"));
  return parts.join(". ");
}

/**
 * Names the next point, if it is a match, set or break point.
 * @param {Score} score
 */
export function stake(score) {
  if (score.winner !== null) return "";
  const outcomes = [score.after(0), score.after(1)];
  if (outcomes.some(({ winner }) => winner !== null)) return say("Match point");
  if (outcomes.some(({ sets }) => total(sets) > total(score.sets))) return say("Set point");
  const broken = total(outcomes[1 - score.server].games) > total(score.games);
  return broken && !score.tiebreak ? say("Break point") : "";
}

/**
 * Says what the next card must beat, such as "higher than K".
 * @param {View} view
 */
export function demand({ rules, shots }) {
  const last = shots.at(-1);
  if (!last) return say("any card");
  const ball = spoken(last.card);
  const higher = direction(rules, shots.length) > 0;
  if (rules.ties === "good") return higher ? say("{} or higher", ball) : say("{} or lower", ball);
  return higher ? say("higher than {}", ball) : say("lower than {}", ball);
}

/**
 * Says who must do what.
 * @param {View} view
 */
export function duty(view) {
  if (view.mover === null) return call(view.score);
  const name = names()[view.mover];
  const last = view.shots.at(-1);
  if (!last) return say("{} to serve", name);
  if (last.aim === null) return say("{} must play {}", name, demand(view));
  if (last.aim) return say("{} must play {} from the right hand", name, demand(view));
  return say("{} must play {} from the left hand", name, demand(view));
}

/**
 * Says why the point ended.
 * @param {Point & { shots: PlayedShot[] }} point
 * @param {Rules} rules
 */
export function explain({ winner, reason, shots }, rules) {
  const loser = names()[1 - winner];
  const last = shots[shots.length - 1];
  if (reason === "no_card") {
    if (last.aim === null) return say("{} has no card left", loser);
    return last.aim ? say("{} has an empty right hand", loser) : say("{} has an empty left hand", loser);
  }
  const [ball, card] = shots.slice(-2).map((shot) => spoken(shot.card));
  if (card === ball) return say("{} misses: {} only equals {}", loser, card, ball);
  if (direction(rules, shots.length - 1) > 0) return say("{} misses: {} is not higher than {}", loser, card, ball);
  return say("{} misses: {} is not lower than {}", loser, card, ball);
}

/**
 * Returns the rule of the wrap if it decided the last of these shots, or applies to one of the `replies` to it.
 * @param {Rules} rules
 * @param {PlayedShot[]} shots
 * @param {(Card | null)[]} replies
 */
export function wrap(rules, shots, replies = []) {
  const [ball, before] = [shots.at(-1)?.card, shots.at(-2)?.card];
  const wraps = (/** @type {Card | null | undefined} */ card) =>
    ball && card && Math.abs(rankOf(card) - rankOf(ball)) === rules.ranks - 1;
  if (![before, ...replies].some(wraps)) return "";
  return say("The {} counts as higher than the ace.", rankName(lowestRank(rules)));
}

/**
 * Returns, with `refill`, a line for each hand whose last card was a miss.
 * @param {View} view
 */
export function lastMisses({ lastCards }) {
  return lastCards.flatMap((hands, player) =>
    hands.flatMap((last, side) => {
      if (!last?.missed) return [];
      const facts = [names()[player], side ? say("right") : say("left"), spoken(last.card), spoken(last.missed)];
      if (last.direction > 0) return say("Last miss ({}, {}): {} not higher than {}", ...facts);
      return say("Last miss ({}, {}): {} not lower than {}", ...facts);
    }),
  );
}
