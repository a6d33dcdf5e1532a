// Tests the module against an exported Bot, and then plays a whole match against it.
//   card-tennis export champion --surface grass --out bot.onnx && npm install && node play.mjs

import { readFileSync } from "node:fs";
import * as ort from "onnxruntime-web";
import { anyPlace, Bot, Match } from "./card-tennis.mjs";
import { checkBot, checkMatches, checkObservations } from "./check.mjs";

const tests = JSON.parse(readFileSync("bot.positions.json"));
const bot = await Bot.load(ort, readFileSync("bot.onnx"), tests.rules);
checkObservations(tests);
checkMatches(tests);
await checkBot(bot, tests);
console.log(`All ${tests.positions.length} positions and ${tests.matches.length} matches agree.`);

/** Your app asks its user here. This one plays the first card that it may. */
function userShot(position) {
  if (tests.rules.mode === "random") return anyPlace(position);
  const { hands, shots } = position;
  const hand = shots.at(-1)?.aim ?? 0;
  return { hand, card: hands[0][hand][0], aim: 0 };
}

const match = new Match({ ...tests.rules, match: "set" });
while (match.mover !== null) match.play(match.mover === 0 ? userShot(match.position) : await bot.choose(match.position));
console.log(`${["You win", "The Bot wins"][match.score.winner]}. Games: ${match.score.games.join("-")}.`);
