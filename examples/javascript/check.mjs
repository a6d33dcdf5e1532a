// Tests a port against the .positions.json of an exported Bot. Each function throws at the first difference.

import { deepStrictEqual, ok } from "node:assert";
import { Match, observe, observeLastPoint, readShot } from "./card-tennis.mjs";

const close = (ours, theirs) => ours.length === theirs.length && theirs.every((value, at) => Math.abs(value - ours[at]) < 1e-4);

export function checkObservations({ rules, positions }) {
  for (const test of positions) {
    const { observation, mask } = observe(rules, test.position);
    if ("last_point" in test.position) observation.push(...observeLastPoint(rules, test.position));
    ok(close(observation, test.observation) && close(mask, test.action_mask), `This position differs: ${JSON.stringify(test.position)}`);
  }
}

export async function checkBot(bot, { rules, positions, matches = [] }) {
  const check = async (position, expected) => ok(close(await bot.probabilities(position), expected), `The Bot differs here: ${JSON.stringify(position)}`);
  for (const { position, probabilities } of positions) {
    bot.reset();
    await check(position, probabilities);
  }
  for (const script of matches.filter((script) => script.probabilities)) {
    const [match, turns] = [scripted(rules, script, [...script.drawn]), [...script.probabilities]];
    bot.reset();
    for (const shot of script.points.flatMap((point) => point.shots)) {
      if (match.mover === 0) await check(match.position, turns.shift());
      match.play(readShot(shot));
    }
  }
  bot.reset();
}

export function checkMatches({ rules, matches }) {
  for (const script of matches) {
    const drawn = [...script.drawn];
    const match = scripted(rules, script, drawn);
    for (const { shots, ...expected } of script.points) {
      const outcomes = shots.map((text) => match.play(readShot(text)));
      const { points, games, sets, folded } = match.score;
      ok(outcomes.slice(0, -1).every((outcome) => outcome === null), `This point ended early: ${shots}`);
      deepStrictEqual({ ...outcomes.at(-1), points, games, sets, folded }, expected);
    }
    deepStrictEqual([match.score.winner, drawn], [script.winner, []]);
  }
}

/** The start of a script's match, which takes its cards from `drawn`. */
function scripted(rules, script, drawn) {
  const pick = (stock) => (ok(stock.includes(drawn[0]), `${drawn[0]} is not in the stock.`), drawn.shift());
  return new Match({ ...rules, ...script.format }, { server: script.points[0].server, pick });
}
