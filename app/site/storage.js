// @ts-check
// What outlasts a visit: the form, the match, the person's record, and Bots' files.

/** @import { Rules, SavedMatch } from "../card-tennis.mjs" */
import { stored } from "../common.js";

/** @typedef {"easy" | "medium" | "champion"} Level */
/** @typedef {{ name: string, bytes: Uint8Array }} BotFile */
/** @typedef {{ level: Level } | { name: string }} Opponent A level, or the Bot whose file is kept as "playing". */

/**
 * @typedef {object} Kept
 * @property {Partial<Rules> & { opponent?: string }} form what the person has picked
 * @property {{ id: number, match: SavedMatch, opponent: Opponent, memory: number[] | null }} match with any Bot's state
 * @property {Record<string, [won: number, lost: number]>} record by level and surface, such as "easy clay"
 */

/** @type {Record<string, string>} */
const texts = stored;

/** Sites under one host share its storage, so each puts its path in every name. */
const SITE = `card-tennis ${new URL("..", import.meta.url).pathname}`;

/**
 * @template {keyof Kept} Name
 * @param {Name} name
 * @returns {Kept[Name] | null}
 */
export function read(name) {
  try {
    return JSON.parse(texts[`${SITE} ${name}`]);
  } catch {
    return null;
  }
}

/**
 * @template {keyof Kept} Name
 * @param {Name} name
 * @param {Kept[Name]} value
 */
export function write(name, value) {
  texts[`${SITE} ${name}`] = JSON.stringify(value);
}

/**
 * Calls `then` whenever another window has played a shot, or started a match.
 * @param {() => void} then
 */
export function whenPlayedElsewhere(then) {
  window.addEventListener("storage", (event) => event.key === `${SITE} match` && then());
}

/** @type {Map<string, BotFile>} Where a browser blocks storage, a file lasts for the visit. */
const unkept = new Map();

/**
 * @param {"opened" | "playing"} slot the Bot that the person last opened, or the one in the match
 * @returns {Promise<BotFile | undefined>}
 */
export async function readBot(slot) {
  return unkept.get(slot) ?? inDatabase("readonly", (files) => files.get(slot)).catch(() => undefined);
}

/**
 * @param {"opened" | "playing"} slot
 * @param {BotFile} file
 */
export async function writeBot(slot, file) {
  try {
    await inDatabase("readwrite", (files) => files.put(file, slot));
    unkept.delete(slot);
  } catch {
    unkept.set(slot, file);
  }
}

/**
 * Returns the result of one request, once it has been committed.
 * @template Result
 * @param {IDBTransactionMode} mode
 * @param {(files: IDBObjectStore) => IDBRequest<Result>} ask
 * @returns {Promise<Result>}
 */
async function inDatabase(mode, ask) {
  /** @type {IDBDatabase} */
  const database = await new Promise((resolve, reject) => {
    const opening = indexedDB.open(SITE);
    opening.onupgradeneeded = () => opening.result.createObjectStore("files");
    opening.onsuccess = () => resolve(opening.result);
    opening.onerror = () => reject(opening.error);
  });
  return new Promise((resolve, reject) => {
    const transaction = database.transaction("files", mode);
    const request = ask(transaction.objectStore("files"));
    transaction.oncomplete = () => resolve(request.result);
    transaction.onabort = () => reject(transaction.error);
    database.close(); // which waits for the transaction
  });
}
