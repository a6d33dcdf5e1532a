// @ts-check
// A match in the form that the court draws. A test holds it to what the server sends for the same match.

/** @import { Card, PlayedShot, Player, Side } from "../card-tennis.mjs" */
/** @import { CourtMatch, Ending, Table } from "./table.js" */
import { actionOf, direction } from "../card-tennis.mjs";
import { primer } from "./primer.js";
import { isGood, PERSON, playable, rankOf } from "./table.js";
import * as umpire from "./umpire.js";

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
    primer: primer(rules),
    names: umpire.names(),
    titles: [umpire.names()[PERSON], opponent],
    people: [PERSON],
    seat: PERSON,
    hintsAllowed: true,
    winner: match.score.winner,
    ending: shots.length === 0 ? lastPoint : null,
    lastPoint: shots.length < 2 ? lastPoint : null, // until the receiver, too, has played again
    frame: match.mover === null && lastPoint ? lastPoint : frame(match.table),
  };
}

/** @param {Table} table */
function frame(table) {
  const { rules, score, mover, shots } = table;
  return {
    board: umpire.gamesOnBoard(score),
    points: umpire.pointsOnBoard(score),
    server: score.server,
    call: umpire.call(score),
    stake: umpire.stake(score),
    message: umpire.duty(table),
    mover,
    playable: playable(table),
    direction: direction(rules, shots.length),
    demand: umpire.demand(table),
    forced: isForcedMiss(table),
    choice: hasAChoice(table),
    wrap: umpire.wrap(rules, shots, inPlay(table)),
    hands: table.hands.map((_, player) => [0, 1].map((side) => hand(table, player, side))),
    piles: table.piles,
    rally: rally(shots, score.server),
    discards: table.discards.map(rankOf).sort((one, other) => one - other),
  };
}

/** @param {Ending} ending */
function endingFrame(ending) {
  const { table, shots, winner, reason } = ending;
  return {
    ...frame(table),
    message: `${umpire.explain(ending, table.rules)}. ${umpire.wrap(table.rules, shots)}`.trim(),
    call: umpire.callAfter(ending.before, winner),
    rally: rally(shots, ending.server),
    pointWinner: winner,
    missed: reason === "miss",
  };
}

/**
 * Returns the cards that the mover may play, in Classic.
 * @param {Table} table
 */
function inPlay(table) {
  const { mover, hands } = table;
  return mover === null || hands.length === 0 ? [] : playable(table).flatMap((side) => hands[mover][side]);
}

/** @param {Table} table */
function isForcedMiss(table) {
  const cards = inPlay(table);
  return cards.length > 0 && cards.every((card) => card && !isGood(table, card));
}

/**
 * Returns whether it can matter which shot the person plays.
 * @param {Table} table
 */
function hasAChoice(table) {
  const cards = inPlay(table);
  if (table.mover !== PERSON || cards.length === 0) return false;
  if (!isForcedMiss(table)) return true;
  const playsOn = table.rules.refill && table.score.after(1 - PERSON).winner === null; // with the cards that it keeps
  return playsOn && new Set(cards.map((card) => card && rankOf(card))).size > 1;
}

/** @param {Card} card */
const face = (card) => ({ rank: rankOf(card), suit: card.slice(-1) });

/**
 * Returns a hand, sorted. A card that the person may play now comes with its action, aimed left.
 * @param {Table} table
 * @param {Player} player
 * @param {Side} side
 */
function hand(table, player, side) {
  const mayPlay = player === PERSON && table.mover === PERSON && playable(table).includes(side);
  const cards = table.hands[player][side].map((card) => {
    if (!card || !mayPlay) return card === null ? null : face(card);
    return { ...face(card), action: actionOf(table.rules, { hand: side, card, aim: 0 }), good: isGood(table, card) };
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
