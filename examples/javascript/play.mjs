// Plays a Bot from JavaScript, as a game of your own would: Classic, 13 ranks, 3 cards a hand, no refill.
//   card-tennis export champion --surface grass --out bot.onnx && npm install && node play.mjs
// The observation follows docs/environment.md, and is checked against the exported test positions.

import { readFileSync } from "node:fs";
import * as ort from "onnxruntime-web";

const RANKS = "2 3 4 5 6 7 8 9 10 J Q K A".split(" ");
const SHOTS_KEPT = 11;
const rank = (card) => RANKS.indexOf(card.slice(0, -1));
const counts = (cards) => RANKS.map((_, index) => cards.filter((card) => rank(card) === index).length);

function direction(surface, shot) {
  if (shot === 0) return 0;
  return { clay: 1, hard: -1, grass: (shot - 1) % 4 < 2 ? 1 : -1 }[surface];
}

/** Pairs in the position have the mover first. */
function observe(surface, { hands, shots, serving, points, games, sets, tiebreak }) {
  const latestFirst = shots.toReversed();
  const history = (value) => Array.from({ length: SHOTS_KEPT }, (_, age) => (latestFirst[age] ? value(latestFirst[age]) : 0));
  const observation = [
    hands[0].flatMap(counts),
    counts(shots.slice(-1).map((shot) => shot.card)),
    hands.flat().map((hand) => hand.length / 3),
    1,
    Number(serving),
    [0, 1, 2].map((ahead) => direction(surface, shots.length + ahead)),
    history((shot) => (rank(shot.card) + 1) / RANKS.length),
    history((shot) => 2 * shot.hand - 1),
    history((shot) => 2 * shot.aim - 1),
    [...points, ...games, ...sets].map((count) => count / 10),
    Number(tiebreak),
  ].flat();
  const mask = new Int8Array(4 * RANKS.length);
  for (const hand of shots.length ? [shots.at(-1).aim] : [0, 1]) {
    for (const card of hands[0][hand]) mask.set([1, 1], (hand * RANKS.length + rank(card)) * 2);
  }
  return { observation, mask };
}

const session = await ort.InferenceSession.create(readFileSync("bot.onnx"));

async function probabilities({ observation, mask }) {
  const outputs = await session.run({
    observation: new ort.Tensor("float32", observation, [1, observation.length]),
    action_mask: new ort.Tensor("int8", mask, [1, mask.length]),
  });
  return [...outputs.probabilities.data];
}

/** Sample: a Bot that always plays its likeliest shot can be read. */
function choose(chances) {
  let mark = (1 - Math.random()) * chances.reduce((sum, chance) => sum + chance);
  const action = chances.findIndex((chance) => (mark -= chance) <= 1e-12 && chance > 0);
  const card = action >> 1;
  return { hand: Math.floor(card / RANKS.length), rank: RANKS[card % RANKS.length], aim: action % 2 };
}

const { rules, positions } = JSON.parse(readFileSync("bot.positions.json"));
const same = (ours, theirs) => ours.length === theirs.length && theirs.every((value, at) => Math.abs(value - ours[at]) < 1e-4);
for (const test of positions) {
  const inputs = observe(rules.surface, test.position);
  const agrees = same(inputs.observation, test.observation) && same(await probabilities(inputs), test.probabilities);
  if (!agrees) throw new Error(`This position differs: ${JSON.stringify(test.position)}`);
}
console.log(`All ${positions.length} test positions agree.`);

const { position } = positions[0];
console.log("With", position.hands[0], "it serves", choose(await probabilities(observe(rules.surface, position))));
