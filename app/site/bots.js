// @ts-check
// The Bots on offer, and the runtime that plays them. The runtime is loaded when the first one is needed.

/** @import { CardRules, Rules } from "../card-tennis.mjs" */
/** @import { BotFile, Level } from "./storage.js" */
import { Bot, CardTennisError, cardRules, rulesInFile } from "../card-tennis.mjs";
import { say } from "../common.js";

/** @typedef {{ file: string, rules: CardRules, randomShares: Record<Level, number> }} Champion */

/**
 * What the site was built with.
 * @type {{ champions: Champion[], bot: { name: string, file: string, rules: Rules } | null, source: string | null,
 *   ru: Record<string, string> }}
 */
export const build = await (await fetch("site/build.json")).json();

/** @type {Level[]} */
export const LEVELS = ["easy", "medium", "champion"];
const MOST_MEGABYTES = 256;
const LONGEST_NAME = 22; // characters, as on the served page

/** @type {Map<string, Promise<any>>} */
const loaded = new Map();

/**
 * Returns what `load` gives, which is called again only if it has failed.
 * @template Value
 * @param {string} name
 * @param {() => Promise<Value>} load
 * @returns {Promise<Value>}
 */
function once(name, load) {
  const loading = loaded.get(name) ?? load();
  loaded.set(name, loading);
  loading.catch(() => loaded.delete(name));
  return loading;
}

/** @param {string} path */
export async function download(path) {
  try {
    const response = await fetch(path);
    if (!response.ok) throw new Error(response.statusText);
    return new Uint8Array(await response.arrayBuffer());
  } catch (cause) {
    throw new Error(say("The Bot has not arrived. Check the connection, and try again."), { cause });
  }
}

async function loadRuntime() {
  const wasmBinary = await download("runtime/ort-wasm-simd-threaded.wasm");
  /** @type {typeof import("onnxruntime-web")} */
  const ort = await import(new URL("runtime/ort.wasm.bundle.min.mjs", document.baseURI).href);
  Object.assign(ort.env.wasm, { wasmBinary, numThreads: 1 });
  return ort;
}

/** @param {Uint8Array | Promise<Uint8Array>} bytes */
async function loadBot(bytes) {
  const [ort, model] = await Promise.all([once("runtime", loadRuntime), bytes]);
  return Bot.load(ort, model);
}

/**
 * Returns the champion for these rules, if the site has one.
 * @param {Rules} rules
 */
export function championFor(rules) {
  const wanted = JSON.stringify(cardRules(rules));
  return build.champions.find((champion) => JSON.stringify(cardRules(champion.rules)) === wanted);
}

/** @param {Champion} champion */
export const loadChampion = ({ file }) => once(file, () => loadBot(download(file)));

/** @type {Bot | null} */
let lastOwn = null;

/**
 * Returns the Bot in a file of the person's own. The one before it is released.
 * @param {Uint8Array} bytes
 */
export async function loadOwn(bytes) {
  const bot = await loadBot(bytes);
  lastOwn?.session.release();
  lastOwn = bot;
  return bot;
}

/**
 * Returns a file that the person has picked, once it is seen to play. Otherwise it throws the cause.
 * @param {File} file
 * @returns {Promise<BotFile>}
 */
export async function checkedBot(file) {
  const name = shortened(file.name);
  if (file.size > MOST_MEGABYTES * 2 ** 20) {
    throw new Error(say("{} is too large for a Bot, which has {} MB at most.", name, MOST_MEGABYTES));
  }
  try {
    const bytes = new Uint8Array(await file.arrayBuffer());
    if (rulesInFile(bytes).mode === "classic") await (await loadBot(bytes)).session.release();
    return { name, bytes };
  } catch (error) {
    throw inWords(error, name);
  }
}

/**
 * Returns a name that fits a phone's scoreboard. A long one keeps its start and its end.
 * @param {string} name
 */
function shortened(name) {
  const letters = [...name];
  if (letters.length <= LONGEST_NAME) return name;
  const half = LONGEST_NAME / 2;
  return [...letters.slice(0, half - 1), "…", ...letters.slice(-half)].join("");
}

/**
 * Returns the error in the page's language, if it is about this Bot's file.
 * @param {unknown} error
 * @param {string} name
 */
export function inWords(error, name) {
  if (error instanceof DOMException) return new Error(say("{} cannot be read. Pick the bot.onnx itself.", name));
  if (!(error instanceof CardTennisError)) return error;
  /** @type {Partial<Record<typeof error.code, string>>} */
  const causes = {
    empty: say("{} is empty. A Bot is the bot.onnx that card-tennis train leaves.", name),
    zip: say("{} is a zip, such as a checkpoint. A Bot is the bot.onnx that card-tennis export makes of it.", name),
    damaged: say("{} is damaged, or is not an ONNX file. A Bot is the bot.onnx that card-tennis train leaves.", name),
    not_a_bot: say("{} is an ONNX model, but not a Card Tennis Bot. Make one with card-tennis train.", name),
    too_new: say("{} comes from a newer Card Tennis than this site.", name),
    does_not_run: say("{} does not run in the browser. Export it again.", name),
  };
  return new Error(causes[error.code] ?? say("{} cannot play. {}", name, error.message), { cause: error });
}
