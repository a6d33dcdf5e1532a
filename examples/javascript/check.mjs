// Tests a port against the .positions.json of an exported Bot. Each function throws at the first difference.

import { deepStrictEqual, ok } from "node:assert";
import { Match, observe } from "./card-tennis.mjs";

const close = (ours, theirs) => ours.length === theirs.length && theirs.every((value, at) => Math.abs(value - ours[at]) < 1e-4);

export function checkObservations({ rules, positions }) {
  for (const test of positions) {
    const { observation, mask } = observe(rules, test.position);
    ok(close(observation, test.observation) && close(mask, test.action_mask), `This position differs: ${JSON.stringify(test.position)}`);
  }
}

export async function checkBot(bot, { positions }) {
  for (const { position, probabilities } of positions) {
    ok(close(await bot.probabilities(position), probabilities), `The Bot differs here: ${JSON.stringify(position)}`);
  }
}

export function checkMatches({ rules, matches }) {
  for (const script of matches) {
    const drawn = [...script.drawn];
    const pick = (stock) => (ok(stock.includes(drawn[0]), `${drawn[0]} is not in the stock.`), drawn.shift());
    const match = new Match({ ...rules, ...script.format }, { server: script.points[0].server, pick });
    for (const { shots, ...expected } of script.points) {
      const outcomes = shots.map((text) => match.play(readShot(text)));
      const { points, games, sets, folded } = match.score;
      ok(outcomes.slice(0, -1).every((outcome) => outcome === null), `This point ended early: ${shots}`);
      deepStrictEqual({ ...outcomes.at(-1), points, games, sets, folded }, expected);
    }
    deepStrictEqual([match.score.winner, drawn], [script.winner, []]);
  }
}

function readShot(text) {
  const [card, rest] = text.split(" ");
  if (/^\d+$/.test(rest)) return { place: Number(rest) };
  const [hand, aim] = rest;
  return { card, hand: "LR".indexOf(hand), aim: "LR".indexOf(aim) };
}
