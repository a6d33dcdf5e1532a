// @ts-check
// A match in the form that the court draws. A test holds it to what the server sends for the same match.

/** @import { Card, PlayedShot, Player, Side } from "../card-tennis.mjs" */
/** @import { CourtMatch, Ending, View } from "./view.js" */
import { actionOf, direction } from "../card-tennis.mjs";
import { rulesInAMinute } from "./rules-in-a-minute.js";
import * as umpire from "./umpire.js";
import { isGood, PERSON, playable, rankOf } from "./view.js";

/**
 * @param {CourtMatch} match
 * @param {string} opponent its title, in the page's language
 */
export function stateOf(match, opponent) {
  const { rules, ending, shots } = match;
  const lastPoint = ending && endingFrame(ending);
  return {
    turn: match.turn,
    rules,
    primer: rulesInAMinute(rules),
    names: umpire.names(),
    titles: [umpire.names()[PERSON], opponent],
    people: [PERSON],
    seat: PERSON,
    hintsAllowed: true,
    winner: match.score.winner,
    ending: shots.length === 0 ? lastPoint : null,
    lastPoint: shots.length < 2 ? lastPoint : null, // until the receiver, too, has played again
    frame: match.mover === null && lastPoint ? lastPoint : frame(match.view),
  };
}

/** @param {View} view */
function frame(view) {
  const { rules, score, mover, shots } = view;
  return {
    board: umpire.gamesOnBoard(score),
    points: umpire.pointsOnBoard(score),
    server: score.server,
    call: umpire.call(score),
    stake: umpire.stake(score),
    message: umpire.duty(view),
    mover,
    playable: playable(view),
    direction: direction(rules, shots.length),
    demand: umpire.demand(view),
    forced: isForcedMiss(view),
    choice: hasAChoice(view),
    wrap: umpire.wrap(rules, shots, inPlay(view)),
    hands: view.hands.map((_, player) => [0, 1].map((side) => hand(view, player, side))),
    piles: view.piles,
    rally: rally(shots, score.server),
    discards: view.discards.map(rankOf).sort((one, other) => one - other),
    lastMisses: umpire.lastMisses(view),
  };
}

/** @param {Ending} ending */
function endingFrame(ending) {
  const { view, shots, winner, reason } = ending;
  return {
    ...frame(view),
    message: `${umpire.explain(ending, view.rules)}. ${umpire.wrap(view.rules, shots)}`.trim(),
    call: umpire.callAfter(ending.before, winner),
    rally: rally(shots, ending.server),
    pointWinner: winner,
    missed: reason === "miss",
    lastMisses: view.score.winner === null ? umpire.lastMisses(view) : [], // they lack the miss just made
  };
}

/**
 * Returns the cards that the mover may play, in Classic.
 * @param {View} view
 */
function inPlay(view) {
  const { mover, hands } = view;
  return mover === null || hands.length === 0 ? [] : playable(view).flatMap((side) => hands[mover][side]);
}

/** @param {View} view */
function isForcedMiss(view) {
  const cards = inPlay(view);
  return cards.length > 0 && cards.every((card) => card && !isGood(view, card));
}

/**
 * Returns whether it can matter which shot the person plays.
 * @param {View} view
 */
function hasAChoice(view) {
  const cards = inPlay(view);
  if (view.mover !== PERSON || cards.length === 0) return false;
  if (!isForcedMiss(view)) return true;
  const playsOn = view.rules.refill && view.score.after(1 - PERSON).winner === null; // with the cards that it keeps
  return playsOn && new Set(cards.map((card) => card && rankOf(card))).size > 1;
}

/** @param {Card} card */
const face = (card) => ({ rank: rankOf(card), suit: card.slice(-1) });

/**
 * Returns a hand, sorted. A card that the person may play now comes with its action, aimed left.
 * @param {View} view
 * @param {Player} player
 * @param {Side} side
 */
function hand(view, player, side) {
  const mayPlay = player === PERSON && view.mover === PERSON && playable(view).includes(side);
  const cards = view.hands[player][side].map((card) => {
    if (!card || !mayPlay) return card === null ? null : face(card);
    return { ...face(card), action: actionOf(view.rules, { hand: side, card, aim: 0 }), good: isGood(view, card) };
  });
  return cards.sort((one, other) =>
    one && other ? one.rank - other.rank || one.suit.localeCompare(other.suit, "en") : 0,
  );
}

/**
 * @param {PlayedShot[]} shots
 * @param {Player} server
 */
function rally(shots, server) {
  return shots.map(({ card, hand, aim }, number) => ({ ...face(card), hand, aim, seat: (server + number) % 2 }));
}
