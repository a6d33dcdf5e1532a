// @ts-check
// The flow of a match: whose turn it is, the hint, and the result. The match is saved after every shot.

/** @import { ClassicShot, Rules, Shot } from "../card-tennis.mjs" */
/** @import { BotFile, Kept, Level, Opponent } from "./storage.js" */
import { whileHere } from "../api.js";
import { anyPlace, drawShot, shotOf } from "../card-tennis.mjs";
import { rankName } from "../cards.js";
import { $, button, fill, h, percent, say } from "../common.js";
import { draw, keyHelp, playAnyCard } from "../court.js";
import { announce, notify, settle, showingWait } from "../feedback.js";
import { showShot } from "../match.js";
import { beat, forcedMissSwitch } from "../pace.js";
import { championFor, inWords, loadChampion, loadOwn } from "./bots.js";
import { levelProbabilities } from "./levels.js";
import { countResult } from "./record.js";
import { stateOf } from "./state.js";
import { read, readBot, write, writeBot } from "./storage.js";
import { CourtMatch, isGood, PERSON, playable, rankOf } from "./view.js";

/** @typedef {Omit<Kept["match"], "match"> & { match: CourtMatch }} Session */
/** @typedef {ReturnType<typeof stateOf>} State */

const THINKING = 650; // milliseconds before the opponent's shot, so that the last one can be seen
const RAREST_HINT = 0.005; // a rarer shot would show as 0%

/** @param {Opponent} opponent */
export const titleOf = (opponent) => ("level" in opponent ? say(opponent.level) : opponent.name);

/**
 * Saves a new match in place of the last one, and opens it.
 * @param {Rules} rules
 * @param {Level | BotFile} against
 */
export async function startMatch(rules, against) {
  // The match keeps a copy of its Bot, which a new version of the site or another file cannot replace.
  if (typeof against !== "string") await writeBot("playing", against);
  const opponent = typeof against === "string" ? { level: against } : { name: against.name };
  newSession(rules, opponent);
  location.hash = "play";
}

/**
 * @param {Rules} rules
 * @param {Opponent} opponent
 */
function newSession(rules, opponent) {
  const session = { id: Date.now(), match: new CourtMatch(rules), opponent, memory: null };
  save(session);
  return session;
}

/** @returns {Session | null} */
export function savedSession() {
  const saved = read("match");
  try {
    return saved && { ...saved, match: CourtMatch.restore(saved.match) };
  } catch {
    notify(say("Your last match cannot be opened. Start a new one."));
    return null;
  }
}

/** @param {Session} session */
const save = (session) => write("match", { ...session, match: session.match.toJSON() });

/** @param {Session} session */
export async function playMatch(session) {
  const { match, opponent } = session;
  const now = () => ({ id: session.id, ...stateOf(match, titleOf(opponent)) });
  let state = now();
  const opponentsShot = opponentIn(session);
  fill(
    $("#primer ol"),
    state.primer.map((line) => h("li", {}, line)),
  );
  fill($("#keys"), keyHelp({ rules: match.rules, watching: false }));
  $("#primer").open = innerWidth > 900 && state.winner === null;
  $("#match").hidden = false;

  while (match.mover !== null) {
    const shot = match.mover === PERSON ? await askThePerson(match, state) : await askTheOpponent(state, opponentsShot);
    match.play(shot);
    save(session);
    if (match.mover === null) countResult(match, opponent);
    state = now();
    await showShot(state, PERSON);
  }
  showResult(session, state);
}

/**
 * Starts to load the opponent, and returns the function that gives its next shot.
 * @param {Session} session
 * @returns {() => Promise<Shot>}
 */
function opponentIn(session) {
  const { match, opponent } = session;
  if (match.rules.mode === "random") return async () => anyPlace(match.position);
  const loading = "level" in opponent ? loadLevelsPlay(match, opponent.level) : loadOwnBot(session);
  loading.catch(() => {}); // it is told at the opponent's turn
  return async () => {
    try {
      const choose = await loading;
      return await choose();
    } catch (error) {
      throw inWords(error, titleOf(opponent));
    }
  };
}

/**
 * Returns the function that gives a level's probabilities at this turn.
 * @param {CourtMatch} match
 * @param {Level} level
 */
async function loadLevel(match, level) {
  const champion = championFor(match.rules);
  if (!champion) throw new Error(say("Your last match cannot be opened. Start a new one."));
  const bot = await loadChampion(champion);
  return () => levelProbabilities(bot, champion.randomShares[level], match);
}

/**
 * Returns the function that gives a level's shot at this turn.
 * @param {CourtMatch} match
 * @param {Level} level
 */
async function loadLevelsPlay(match, level) {
  const probabilities = await loadLevel(match, level);
  return async () => drawShot(match.rules, match.position, await probabilities());
}

/**
 * Returns the function that gives the shot of the match's own Bot at this turn.
 * @param {Session} session
 */
async function loadOwnBot(session) {
  const file = await readBot("playing");
  if (!file) throw new Error(say("Your last match cannot be opened. Start a new one."));
  const bot = await loadOwn(file.bytes);
  if (session.memory) bot.state = Float32Array.from(session.memory);
  return async () => {
    const shot = await bot.choose(session.match.position);
    session.memory = bot.state && [...bot.state];
    return shot;
  };
}

/**
 * @param {State} state
 * @param {() => Promise<Shot>} opponentsShot
 * @returns {Promise<Shot>}
 */
async function askTheOpponent(state, opponentsShot) {
  draw(state, state.frame);
  fill($("#actions"));
  await beat(THINKING);
  try {
    return await whileHere(showingWait(opponentsShot()));
  } catch (error) {
    // Only a reload will do: a browser never asks again for a module that has failed.
    fill(
      $("#actions"),
      button(say("Try again"), () => location.reload(), { class: "primary" }),
    );
    throw error;
  }
}

/**
 * @param {CourtMatch} match
 * @param {State} state
 * @returns {Promise<Shot>}
 */
async function askThePerson(match, state) {
  const { rules, frame } = state;
  const hint = frame.choice && championFor(rules) && button(say("Hint"), () => showHint(match), { id: "hint" });
  settle();
  fill($("#actions"), hint, rules.mode === "classic" && forcedMissSwitch(frame, playAnyCard));
  announce(`${frame.message}. ${frame.wrap} ${frame.forced ? say("No card will do.") : ""}`);
  const picking = new Promise((resolve) => {
    /** @type {any} What court.js takes has no type. */
    const onAction = (/** @type {number} */ action, /** @type {unknown} */ card) => resolve([action, card]);
    draw(state, frame, onAction);
  });
  if (hint && $("#advice").hasChildNodes()) showHint(match); // again, as the language may have changed
  const [action, card] = await whileHere(picking);
  const shot = shotOf(rules, match.position, action);
  return "card" in shot ? { ...shot, card: shot.card.slice(0, -1) + card.suit } : shot; // of a pair, the one picked
}

/**
 * @param {Session} session
 * @param {State} state
 */
function showResult({ match, opponent }, state) {
  const rematch = () => playMatch(newSession(match.rules, opponent));
  settle();
  draw(state, { ...state.frame, message: state.frame.call, pointWinner: state.winner });
  fill($("#instruction"), state.frame.message);
  fill(
    $("#actions"),
    h("a", { href: "#", class: "primary" }, say("New match")),
    button(say("Rematch"), rematch, { id: "rematch" }),
  );
}

/**
 * Shows how often the champion would play each shot.
 * @param {CourtMatch} match
 */
async function showHint(match) {
  const asked = $("#hint");
  const probabilities = await showingWait(loadLevel(match, "champion").then((ask) => asked.isConnected && ask()));
  if (!asked.isConnected) return; // the shot has been played meanwhile
  /** @type {Map<string, number>} The two aims of a miss have the same words, and so add up. */
  const shares = new Map();
  for (const [action, share] of probabilities.entries()) {
    if (share < RAREST_HINT) continue;
    const words = shotInWords(match, /** @type {ClassicShot} */ (shotOf(match.rules, match.position, action)));
    shares.set(words, (shares.get(words) ?? 0) + share);
  }
  const ranked = [...shares].sort((one, other) => other[1] - one[1]);
  const title = say("The champion would play");
  const rows = ranked.map(([words, share]) =>
    h("tr", {}, h("td", {}, words), h("td", {}, percent(share, ranked.length === 1))),
  );
  fill($("#advice"), h("table", {}, h("caption", {}, title), rows));
  announce(`${title}: ${ranked[0][0]}`);
}

/**
 * @param {CourtMatch} match
 * @param {ClassicShot} shot
 */
function shotInWords(match, { hand, card, aim }) {
  let name = rankName(rankOf(card));
  if (playable(match).length > 1)
    name = hand ? say("{} from the right hand", name) : say("{} from the left hand", name);
  if (!isGood(match, card)) return say("{}, a miss", name);
  return aim ? say("{}, aimed right", name) : say("{}, aimed left", name);
}
