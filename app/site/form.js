// @ts-check
// The form for a new match.

/** @import { Rules } from "../card-tennis.mjs" */
/** @import { BotFile, Kept, Level } from "./storage.js" */
import { whileHere } from "../api.js";
import { cardRules, checkedRules, rulesInFile } from "../card-tennis.mjs";
import { $, fill, h, say } from "../common.js";
import { showingWait } from "../feedback.js";
import { radioField } from "../form.js";
import { build, championFor, download, LEVELS } from "./bots.js";
import { startMatch } from "./play.js";
import { rulesInAMinute } from "./rules-in-a-minute.js";
import { read, readBot, write } from "./storage.js";

/** @typedef {Rules & { opponent: string }} Values */
/** @typedef {{ name: string, rules: Rules, file: () => Promise<BotFile> }} OfferedBot */

/** @type {Map<string, OfferedBot>} Those beside the levels: the site's own, and the one that the person has opened. */
const bots = new Map();

export async function openForm() {
  const [{ bot }, opened] = [build, await whileHere(readBot("opened"))];
  if (bot) bots.set("site", { ...bot, file: async () => ({ name: bot.name, bytes: await download(bot.file) }) });
  try {
    if (opened) bots.set("opened", { name: opened.name, rules: rulesInFile(opened.bytes), file: async () => opened });
  } catch {
    // Another version of the site kept it. The form must still show, so that another can be opened.
  }
  $("#new-match").onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    start();
  };
  drawForm();
}

/** @param {Kept["form"]} choices */
export function pick(choices) {
  write("form", { ...read("form"), ...choices });
}

/** Starts the match that the form describes. */
export async function start() {
  const { opponent, ...rules } = resolved().values;
  const bot = bots.get(opponent);
  await startMatch(rules, bot ? await whileHere(showingWait(bot.file())) : /** @type {Level} */ (opponent));
}

/** Returns what the person has picked, unless another version of the site kept rules that this one lacks. */
function lastPicked() {
  const picked = read("form") ?? {};
  const { opponent, mode, ...rules } = picked; // Random mode only overrules the rest
  try {
    checkedRules(rules);
    return picked;
  } catch {
    write("form", {});
    return {};
  }
}

/** Returns the values that would be played, and for each field that another overrules, why. */
function resolved() {
  const usual = build.bot ? "site" : "medium";
  /** @type {Values} */
  const values = { ...checkedRules({ match: "set" }), opponent: usual, ...lastPicked() };
  if (![...LEVELS, ...bots.keys()].includes(values.opponent)) values.opponent = usual;

  /** @type {Record<string, string>} */
  const locks = {};
  const lock = (/** @type {Partial<Rules>} */ options, /** @type {string} */ reason) => {
    Object.assign(values, options);
    for (const name of Object.keys(options)) locks[name] = reason;
  };
  const bot = bots.get(values.opponent);
  if (bot) lock(cardRules(bot.rules), say("{} was trained for this.", bot.name));
  else if (values.mode === "random") lock({ refill: false }, say("Random mode has no hands."));
  else if (values.refill && !championFor({ ...values, ties: "good" })) {
    lock({ ties: "miss" }, say("No champion plays this together with drawing."));
  }
  if (["point", "game", "tiebreak"].includes(values.match))
    lock({ final_set: "tiebreak" }, say("This match has no sets."));
  if (["point", "tiebreak"].includes(values.match)) lock({ no_ad: false }, say("This match has no deuce."));
  return { values, locks };
}

function drawForm() {
  const { values, locks } = resolved();
  /**
   * @param {keyof Values} name
   * @param {string} title
   * @param {Record<string, string> | Map<unknown, string>} texts for each value
   * @param {string} [note]
   */
  const field = (name, title, texts, note) => {
    const options = texts instanceof Map ? [...texts] : Object.entries(texts);
    const onPick = (/** @type {unknown} */ value) => {
      pick({ [name]: value });
      drawForm();
    };
    return radioField({
      name,
      title,
      options,
      value: values[name],
      locked: name in locks,
      note: locks[name] ?? note,
      onPick,
    });
  };
  const opponents = new Map();
  for (const level of LEVELS) opponents.set(level, say(level));
  for (const [id, { name }] of bots) opponents.set(id, name);
  const surfaces = { clay: `${say("clay")} ▲`, hard: `${say("hard")} ▼`, grass: `${say("grass")} ▲▼` };
  const lengths = {
    point: say("one point"),
    game: say("one game"),
    tiebreak: say("tiebreak"),
    set: say("one set"),
    best_of_3: say("best of 3"),
    best_of_5: say("best of 5"),
  };
  const modes = { classic: say("classic"), random: say("random (pure luck)") };
  const ties = { miss: say("misses"), good: say("is good") };
  const finalSets = {
    tiebreak: say("tiebreak"),
    tiebreak_10: say("tiebreak to 10"),
    advantage: say("two games clear"),
  };
  const toggle = new Map().set(false, say("no")).set(true, say("yes"));
  const onRefill = say("Hands carry over from point to point, so even a miss is a choice: which card to shed.");
  const onTies = say("If it is good, more shots can be answered, and rallies are longer.");
  const rules = rulesInAMinute(values).map((line) => h("li", {}, line));

  fill($("#rules ol"), rules);
  fill(
    $("#choices"),
    field("opponent", say("Opponent"), opponents),
    field("surface", say("Surface"), surfaces),
    field("match", say("Length"), lengths),
    field("mode", say("Mode"), modes),
  );
  fill(
    $("#deeper"),
    field("refill", say("Draw after every shot"), toggle, onRefill),
    field("ties", say("A card of the same rank"), ties, onTies),
  );
  fill(
    $("#more"),
    field("no_ad", say("One point decides at deuce"), toggle),
    field("final_set", say("The final set at 6-6"), finalSets),
  );
}
