// @ts-check
// A match as the person sees it.

/** @import { Card, LastCard, PlayedShot, Player, Point, Rules, Score, Shot, Side } from "../card-tennis.mjs" */
import { beats, direction, Match } from "../card-tennis.mjs";

/**
 * What the person sees. Whatever is listed by player has the person first.
 * @typedef {object} View
 * @property {Rules} rules
 * @property {Score} score
 * @property {Player | null} mover
 * @property {PlayedShot[]} shots
 * @property {(Card | null)[][][]} hands by [player, side], with null for a card that the person cannot see
 * @property {number[][]} piles in Random mode, the places left in each
 * @property {Card[]} discards
 * @property {(LastCard | null)[][]} lastCards by [player, side]
 */

/**
 * A finished point, with the score before it, and the view as its last shot left it.
 * @typedef {Point & { shots: PlayedShot[], before: Score, view: View }} Ending
 */

export const PERSON = 0;
const ACE = 14;
/** @type {Record<string, number>} */
const FIGURES = { J: 11, Q: 12, K: 13, A: ACE };

/** @param {Card} card */
export const rankOf = (card) => FIGURES[card[0]] ?? Number.parseInt(card, 10);

/** @param {Rules} rules */
export const lowestRank = (rules) => ACE + 1 - rules.ranks;

/**
 * Returns the hands that the mover may play from, in Classic.
 * @param {{ shots: PlayedShot[] }} view
 * @returns {Side[]}
 */
export function playable({ shots }) {
  const aim = shots.at(-1)?.aim ?? null;
  return aim === null ? [0, 1] : [aim];
}

/**
 * Returns whether this card would be good as the next shot.
 * @param {{ rules: Rules, shots: PlayedShot[] }} view
 * @param {Card} card
 */
export function isGood({ rules, shots }, card) {
  const ball = shots.at(-1);
  return !ball || beats(rules, card, ball.card, direction(rules, shots.length));
}

/**
 * Returns the score on the board once this player has won a point. A lone tiebreak keeps its points, as its result.
 * @param {Score} score
 * @param {Player} winner
 */
export function shownAfter(score, winner) {
  const after = score.after(winner);
  if (after.winner !== null && score.rules.match === "tiebreak") {
    after.points = [...score.points];
    after.points[winner] += 1;
  }
  return after;
}

/** A match that keeps how its last point ended, which the court shows before the next deal. */
export class CourtMatch extends Match {
  /** @type {Ending | null} */
  ending = null;
  /** How many shots have been played. */
  turn = 0;

  /** @returns {View} */
  get view() {
    const { rules, score, mover } = this;
    const seen = (/** @type {Card[]} */ hand, /** @type {Player} */ player) =>
      hand.map((card) => (player === PERSON || rules.open_hands ? card : null));
    return {
      rules,
      score: score.copy(),
      mover,
      shots: [...this.shots],
      hands: this.hands.map((hands, player) => hands.map((hand) => seen(hand, player))),
      piles: this.piles.map((pile) => [...pile.keys()]),
      discards: [...this.discards],
      lastCards: structuredClone(this.lastCards),
    };
  }

  /** @param {Shot} shot */
  play(shot) {
    const before = this.view;
    const point = super.play(shot);
    this.turn += 1;
    if (point && this.lastPoint) {
      const view = { ...without(before, shot), score: shownAfter(before.score, point.winner), mover: null, shots: [] };
      this.ending = { ...point, shots: this.lastPoint.shots, before: before.score, view };
    }
    return point;
  }
}

/**
 * Returns the view less the card that the mover plays.
 * @param {View} view
 * @param {Shot} shot
 */
function without(view, shot) {
  const mover = view.mover ?? PERSON;
  const hands = structuredClone(view.hands);
  const piles = [...view.piles];
  if ("place" in shot) {
    piles[mover] = piles[mover].filter((place) => place !== shot.place);
  } else {
    const hand = hands[mover][shot.hand];
    hand.splice(hand.indexOf(shot.card), 1); // a hidden card is not found, and so the last one goes
  }
  return { ...view, hands, piles };
}
