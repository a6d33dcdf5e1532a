// Card Tennis for an app of your own: the rules of both modes, the score, and a Bot to play against.
// It has no imports. Copy it, and pass `Bot.load` the ONNX Runtime that suits your platform.
//
// A card is text, such as "10H". Players are 0 and 1. Hands and aims are 0 for left and 1 for right.
// A shot is { hand, card, aim } in Classic mode. In Random mode it is { place }: where the card lies in the pile, from 0.

const RANKS = "2 3 4 5 6 7 8 9 10 J Q K A".split(" ");
const SETS_TO_WIN = { best_of_3: 2, best_of_5: 3, set: 1 };
const DEFAULTS = {
  mode: "classic", surface: "clay", ties: "miss", ranks: 13, hand_size: 3, open_hands: false, refill: false,
  match: "best_of_3", final_set: "tiebreak", no_ad: false,
};
const CHOICES = {
  mode: ["classic", "random"],
  surface: ["clay", "hard", "grass"],
  ties: ["miss", "good"],
  match: ["best_of_3", "best_of_5", "set", "tiebreak", "game", "point"],
  final_set: ["tiebreak", "tiebreak_10", "advantage"],
};
const CARD_RULES = ["mode", "surface", "ties", "ranks", "hand_size", "open_hands", "refill"];
const CLASSIC_ONLY = ["hand_size", "open_hands", "refill"];
const SAVED_MATCH_VERSION = 1;
const LATEST_BOT_VERSION = 2;

/** Bad input. The message names the cause and the way out, and `code` is its kind. */
export class CardTennisError extends Error {
  name = "CardTennisError";

  constructor(code, message, options) {
    super(message, options);
    this.code = code;
  }
}

/** Every option, checked, with the default for each that is left out. */
export function checkedRules(options = {}) {
  if (options === null) return checkedRules();
  if (typeof options !== "object") {
    throw new CardTennisError("bad_rules", `Rules are an object, such as { surface: "grass" }, not ${quoted(options)}.`);
  }
  const rules = { ...DEFAULTS };
  for (const [name, value] of Object.entries(options)) {
    if (!Object.hasOwn(DEFAULTS, name)) {
      throw new CardTennisError("bad_rules", `There is no option "${name}". ${suggestion(name, Object.keys(DEFAULTS))}`);
    }
    if (value !== undefined) rules[name] = value;
  }
  for (const [name, choices] of Object.entries(CHOICES)) rules[name] = oneOf(name, rules[name], choices);
  requireWholeNumber("ranks", rules.ranks, 3, 13);
  requireWholeNumber("hand_size", rules.hand_size, 1, Math.min(6, rules.ranks));
  for (const name of ["no_ad", "open_hands", "refill"]) {
    if (typeof rules[name] !== "boolean") {
      throw new CardTennisError("bad_rules", `${name} must be true or false, not ${quoted(rules[name])}.`);
    }
  }
  for (const name of CLASSIC_ONLY) {
    if (rules.mode === "random" && rules[name] !== DEFAULTS[name]) {
      throw new CardTennisError("bad_rules", `${name} is for classic mode only. Leave it out in random mode.`);
    }
  }
  return rules;
}

/** All options but those of the match format. A Bot is made for one set of these. */
export const cardRules = (rules) => Object.fromEntries(CARD_RULES.map((name) => [name, rules[name]]));

const quoted = (value) => JSON.stringify(value);

/** The choice that a word means, whatever its case and hyphens. */
function oneOf(name, word, choices) {
  const clean = typeof word === "string" && word.trim().toLowerCase().replace(/[- ]/g, "_");
  if (choices.includes(clean)) return clean;
  throw new CardTennisError("bad_rules", `${name} cannot be ${quoted(word)}. ${suggestion(word, choices)}`);
}

function suggestion(word, choices) {
  const letters = (text) => String(text).toLowerCase().replace(/[-_ ]/g, "");
  const meant = choices.find((choice) => letters(choice) === letters(word));
  return meant ? `Did you mean ${meant}?` : `Choose from ${choices.join(", ")}.`;
}

function requireWholeNumber(name, value, low, high) {
  if (Number.isInteger(value) && low <= value && value <= high) return;
  throw new CardTennisError("bad_rules", `${name} must be a whole number from ${low} to ${high}, not ${quoted(value)}.`);
}

const ranksOf = (rules) => RANKS.slice(-rules.ranks);
const rankIndex = (rules, card) => ranksOf(rules).indexOf(card.slice(0, -1));
const heightOf = (rules, card) => (card ? (rankIndex(rules, card) + 1) / rules.ranks : 0);

/** 1 if this shot must go higher, -1 if lower, and 0 for the serve, which is shot 0. */
export function direction(rules, shot) {
  if (shot === 0) return 0;
  return { clay: 1, hard: -1, grass: (shot - 1) % 4 < 2 ? 1 : -1 }[rules.surface];
}

export function beats(rules, card, ball, way) {
  const gap = rankIndex(rules, card) - rankIndex(rules, ball);
  if (gap === 0) return rules.ties === "good";
  const wraps = Math.abs(gap) === rules.ranks - 1; // the lowest card is higher than the ace
  return (wraps ? -gap : gap) * way > 0;
}

export class Score {
  points = [0, 0];
  games = [0, 0];
  sets = [0, 0];
  earlierSets = []; // the games of each set before this one
  winner = null;

  constructor(rules, server) {
    this.rules = rules;
    this.opener = server; // of this game
  }

  get #ending() {
    const lastSet = Math.min(...this.sets) + 1 === SETS_TO_WIN[this.rules.match];
    return lastSet ? this.rules.final_set : "tiebreak";
  }

  get tiebreak() {
    return this.games.every((games) => games === 6) ? this.#ending !== "advantage" : this.rules.match === "tiebreak";
  }

  get #target() {
    if (!this.tiebreak) return 4;
    return this.#ending === "tiebreak_10" ? 10 : 7;
  }

  get server() {
    const changes = this.tiebreak ? Math.ceil((this.points[0] + this.points[1]) / 2) : 0;
    return (this.opener + changes) % 2;
  }

  /** The smallest score with the same future, which is what a Bot is shown. */
  get folded() {
    const fold = (pair, level, step) => pair.map((count) => count - Math.floor(Math.max(Math.min(...pair) - level, 0) / step) * step);
    return { points: fold(this.points, this.#target - 1, this.tiebreak ? 2 : 1), games: fold(this.games, 6, 1), sets: this.sets };
  }

  /** A score that later points leave as it is. */
  copy() {
    const twin = Object.assign(new Score(), this);
    for (const name of ["points", "games", "sets", "earlierSets"]) twin[name] = [...this[name]];
    return twin;
  }

  /** The score once this player has won a point. This one stays as it is. */
  after(player) {
    const next = this.copy();
    next.award(player);
    return next;
  }

  award(player) {
    const { tiebreak, rules } = this;
    const won = (pair, target, by) => pair[player] >= target && pair[player] - pair[1 - player] >= by;
    this.points[player] += 1;
    if (rules.match !== "point") {
      if (!won(this.points, this.#target, rules.no_ad && !tiebreak ? 1 : 2)) return;
      this.points = [0, 0];
      this.games[player] += 1;
      this.opener = 1 - this.opener;
    }
    if (rules.match in SETS_TO_WIN) {
      if (!tiebreak && !won(this.games, 6, 2)) return;
      this.sets[player] += 1;
      if (this.sets[player] < SETS_TO_WIN[rules.match]) {
        this.earlierSets.push(this.games);
        this.games = [0, 0];
        return;
      }
    }
    this.winner = player;
  }
}

const anyOf = (items) => items[Math.floor(Math.random() * items.length)];

/** A shot for Random mode, where none is better than another, so that no Bot is needed. */
export const anyPlace = (position) => ({ place: anyOf(position.piles[0]) });

export class Match {
  shots = []; // of this point: { card, hand, aim }
  hands = []; // in Classic mode, the cards by [player, hand]
  piles = []; // in Random mode, each player's Map from place to card
  discards = [];
  lastCards = [[null, null], [null, null]];
  lastPoint = null; // { server, winner, shots }
  #firstServer;
  #drawn = []; // every card that has left the stock
  #played = []; // every shot, as `toJSON` writes it

  /** `rules` has a Bot's rules, and the match format. `pick` chooses the next card from the stock. */
  constructor(rules, { server = Math.random() < 0.5 ? 0 : 1, pick = anyOf, ...others } = {}) {
    const [unknown] = Object.keys(others);
    if (unknown) throw new CardTennisError("bad_rules", `A match takes no "${unknown}" beside its rules. ${suggestion(unknown, ["server", "pick"])}`);
    requireWholeNumber("server", server, 0, 1);
    Object.assign(this, { rules: checkedRules(rules), pick, mover: server }); // the mover is null at the end
    this.#firstServer = server;
    this.score = new Score(this.rules, server);
    this.#deal();
  }

  /** The match that `JSON.stringify(match)` saved, from that text or its object. It is played through, to check it. */
  static restore(saved, { pick = anyOf } = {}) {
    try {
      const { version, rules, server, drawn, shots } = typeof saved === "string" ? JSON.parse(saved) : saved;
      if (version > SAVED_MATCH_VERSION) {
        throw new CardTennisError("too_new", `This match has format ${version}, and this release reads up to ${SAVED_MATCH_VERSION}. Upgrade Card Tennis.`);
      }
      if (version !== SAVED_MATCH_VERSION || !rules || server === undefined) throw new Error("It lacks its version, rules or server.");
      const cards = drawn.split(" ").reverse();
      const match = new this(rules, { server, pick: () => cards.pop() });
      for (const text of shots) match.play(readShot(text));
      if (cards.length > 0) throw new Error("Some of its shots are missing.");
      match.pick = pick;
      return match;
    } catch (error) {
      if (error.code === "too_new") throw error;
      throw new CardTennisError("damaged", `This is no saved match, or it is damaged. ${error.message}`, { cause: error });
    }
  }

  /** What `Match.restore` takes. It holds the hidden cards too. */
  toJSON() {
    return { version: SAVED_MATCH_VERSION, rules: this.rules, server: this.#firstServer, drawn: this.#drawn.join(" "), shots: [...this.#played] };
  }

  /** Every shot that the mover may play. None is left once the match is over. */
  get legalShots() {
    if (this.mover === null) return [];
    if (this.rules.mode === "random") return [...this.piles[this.mover].keys()].map((place) => ({ place }));
    const playable = this.shots.length ? [this.shots.at(-1).aim] : [0, 1];
    const cards = playable.flatMap((hand) => this.hands[this.mover][hand].map((card) => ({ hand, card })));
    return cards.flatMap((held) => [0, 1].map((aim) => ({ ...held, aim })));
  }

  /** Play a shot for the mover. If that ends the point, return { server, winner, reason }. */
  play(shot) {
    const { rules, mover, shots } = this;
    if (mover === null) throw new CardTennisError("illegal_shot", "The match is over.");
    const [ball, way] = [shots.at(-1), direction(rules, shots.length)];
    const { card, hand, aim } = rules.mode === "random" ? this.#turnUp(shot ?? {}) : this.#takeFromHand(shot ?? {}, ball);
    const good = !ball || beats(rules, card, ball.card, way);
    shots.push({ card, hand, aim });
    this.#played.push(`${card} ${rules.mode === "random" ? shot.place : "LR"[hand] + "LR"[aim]}`);
    if (rules.refill) {
      this.lastCards[mover][hand] = { card, missed: good ? null : ball.card, direction: way };
      this.#draw(this.hands[mover][hand]);
    }
    if (!good) return this.#award(1 - mover, "miss");
    const cardsLeft = rules.mode === "random" ? this.piles[1 - mover].size : this.hands[1 - mover][aim].length;
    if (cardsLeft === 0) return this.#award(mover, "no_card");
    this.mover = 1 - mover;
    return null;
  }

  /** What the mover sees. Every pair has the mover first, and a hidden card is null. */
  get position() {
    const { mover, score, rules } = this;
    const pair = (values) => (mover === 1 ? [...values].reverse() : [...values]);
    const copy = (cards) => [...cards];
    const hidden = (hand) => hand.map(() => null);
    const { points, games, sets } = score.folded;
    const last = this.shots.length < 2 ? this.lastPoint : null; // a player sees it once, at the first turn after it
    return {
      rules: cardRules(rules),
      hands: pair(this.hands).map((hands, player) => hands.map(player === 0 || rules.open_hands ? copy : hidden)),
      piles: pair(this.piles).map((pile) => [...pile.keys()]),
      shots: copy(this.shots), discards: copy(this.discards), last_cards: rules.refill ? pair(this.lastCards).map(copy) : [],
      serving: score.server === mover, tiebreak: score.tiebreak, points: pair(points), games: pair(games), sets: pair(sets),
      match_point: mover !== null && [0, 1].some((player) => score.after(player).winner !== null),
      last_point: last && { served: last.server === mover, won: last.winner === mover, shots: last.shots },
    };
  }

  #takeFromHand({ hand, card, aim }, ball) {
    const illegal = (message) => new CardTennisError("illegal_shot", message);
    const sides = ["left", "right"];
    if (![hand, aim].every((side) => side === 0 || side === 1)) throw illegal("A shot is { hand, card, aim }, where hand and aim are 0 or 1.");
    if (ball && hand !== ball.aim) throw illegal(`The ball was aimed at the ${sides[ball.aim]} hand, not the ${sides[hand]}.`);
    const cards = this.hands[this.mover][hand];
    if (!cards.includes(card)) throw illegal(`The ${sides[hand]} hand holds no ${card}.`);
    cards.splice(cards.indexOf(card), 1);
    return { card, hand, aim };
  }

  #turnUp({ place }) {
    const card = this.piles[this.mover]?.get(place);
    if (!card) throw new CardTennisError("illegal_shot", `The mover has no card at place ${quoted(place)}.`);
    this.piles[this.mover].delete(place);
    return { card, hand: null, aim: null };
  }

  #award(winner, reason) {
    const { score, shots } = this;
    const point = { server: score.server, winner, reason };
    this.lastPoint = { server: score.server, winner, shots };
    score.award(winner);
    this.mover = score.winner === null ? score.server : null;
    this.shots = [];
    if (this.rules.refill) {
      this.discards.push(...shots.map((shot) => shot.card));
      this.#fill();
    } else if (this.mover !== null) this.#deal();
    return point;
  }

  #deal() {
    this.stock = ranksOf(this.rules).flatMap((rank) => [..."SHDC"].map((suit) => rank + suit));
    if (this.rules.mode === "random") {
      const places = [...Array(this.stock.length / 2).keys()];
      this.piles = [0, 1].map(() => new Map(places.map((place) => [place, this.#nextCard()])));
    } else {
      this.hands = [[[], []], [[], []]];
      this.#fill();
    }
  }

  #fill() {
    for (const hand of this.hands.flat()) while (hand.length < this.rules.hand_size) this.#draw(hand);
  }

  #draw(hand) {
    if (this.stock.length === 0) [this.stock, this.discards] = [this.discards, []];
    if (this.stock.length > 0) hand.push(this.#nextCard());
  }

  #nextCard() {
    const card = this.pick(this.stock);
    if (!this.stock.includes(card)) throw new CardTennisError("bad_card", `The stock holds no ${quoted(card)}.`);
    this.stock.splice(this.stock.indexOf(card), 1);
    this.#drawn.push(card);
    return card;
  }
}

/** The shot that a record writes as "9S LR", or in Random mode as "9S 12". */
export function readShot(text) {
  const [card, rest] = text.split(" ");
  if (/^\d+$/.test(rest)) return { place: Number(rest) };
  const [hand, aim] = rest;
  return { card, hand: "LR".indexOf(hand), aim: "LR".indexOf(aim) };
}

/** A Bot's two inputs. docs/train/environment.md lists the pieces. */
export function observe(rules, { hands, piles = [], shots, discards, last_cards, serving, points, games, sets, tiebreak }) {
  const classic = rules.mode !== "random";
  const longRallies = rules.refill || !classic;
  const kept = longRallies ? 8 : 4 * rules.hand_size - 1;
  const latestFirst = [...shots].reverse();
  const counts = (cards) => ranksOf(rules).map((_, index) => cards.filter((card) => rankIndex(rules, card) === index).length);
  const height = (card) => heightOf(rules, card);
  const history = (value) => Array.from({ length: kept }, (_, age) => (latestFirst[age] ? value(latestFirst[age]) : 0));
  const observation = [
    hands.slice(0, rules.open_hands ? 2 : 1).flat().flatMap(counts),
    counts(shots.slice(-1).map((shot) => shot.card)),
    hands.flat().map((hand) => hand.length / rules.hand_size),
    piles.map((pile) => pile.length / (2 * rules.ranks)),
    1,
    Number(serving),
    [0, 1, 2].map((ahead) => direction(rules, shots.length + ahead)),
    history((shot) => height(shot.card)),
    classic ? history((shot) => 2 * shot.hand - 1) : [],
    classic ? history((shot) => 2 * shot.aim - 1) : [],
    longRallies ? counts(latestFirst.slice(kept).map((shot) => shot.card)) : [],
    rules.refill ? counts(discards) : [],
    last_cards.flat().map((last) => height(last?.card)),
    last_cards.flat().map((last) => (last?.missed ? height(last.missed) * last.direction : 0)),
    [...points, ...games, ...sets].map((count) => count / 10),
    Number(tiebreak),
  ].flat();
  if (!classic) return { observation, mask: Int8Array.from({ length: 2 * rules.ranks }, (_, place) => piles[0].includes(place)) };
  const mask = new Int8Array(4 * rules.ranks);
  for (const hand of shots.length ? [shots.at(-1).aim] : [0, 1]) {
    for (const card of hands[0][hand]) mask.set([1, 1], (hand * rules.ranks + rankIndex(rules, card)) * 2);
  }
  return { observation, mask };
}

/** What follows the observation for a Bot that remembers. docs/train/environment.md lists the pieces. */
export function observeLastPoint(rules, { last_point: point }) {
  const classic = rules.mode !== "random";
  const turns = 2 * (classic && !rules.refill ? rules.hand_size : rules.ranks);
  const who = (own) => (point ? [Number(own), Number(!own)] : [0, 0]);
  const byPlayer = (point?.served ? [0, 1] : [1, 0]).flatMap((first) => Array.from({ length: turns }, (_, turn) => point?.shots[first + 2 * turn]));
  const each = (value) => byPlayer.map((shot) => (shot ? value(shot) : 0));
  return [
    who(point?.served),
    who(point?.won),
    each((shot) => heightOf(rules, shot.card)),
    classic ? each((shot) => 2 * shot.hand - 1) : [],
    classic ? each((shot) => 2 * shot.aim - 1) : [],
  ].flat();
}

export class Bot {
  state = null; // what it remembers of this match, if it is a Bot that does: a Float32Array
  #rows = 1; // a Bot may take batches of one size only

  /** `ort` is an ONNX Runtime module, and `model` the Bot's bytes or address. Any `rules` must agree with its file's. */
  static async load(ort, model, rules) {
    const bytes = await bytesOf(model);
    if (!bytes && !rules) throw new CardTennisError("unreadable", `${model} cannot be read. Check the address, or pass the Bot's bytes.`);
    const own = bytes ? rulesInFile(bytes) : checkedRules(rules);
    const given = Object.entries(rules ?? {}).filter(([, value]) => value !== undefined);
    const wanted = checkedRules({ ...own, ...Object.fromEntries(given) });
    requireSameCards(own, wanted);
    let session;
    try {
      session = await ort.InferenceSession.create(bytes ?? model);
    } catch (error) {
      throw new CardTennisError("does_not_run", `The runtime cannot open this Bot: ${error.message ?? error}`, { cause: error });
    }
    const size = session.inputNames.includes("state") && session.inputMetadata.find((input) => input.name === "state").shape[1];
    const rows = session.inputMetadata?.find((input) => input.name === "observation")?.shape[0];
    const bot = Object.assign(new Bot(), { ort, rules: wanted, session, state: size ? new Float32Array(size) : null });
    if (Number.isInteger(rows)) bot.#rows = rows;
    await bot.probabilities(new Match(wanted).position); // so that a Bot which cannot play is refused at once
    bot.reset();
    return bot;
  }

  /** Forget the last match. */
  reset() {
    this.state &&= new Float32Array(this.state.length);
  }

  /** A Bot that remembers takes each call as its next turn, so make just one for each turn, to this or to `choose`. */
  async probabilities(position, allowed = null) {
    const { rules, state } = this;
    if (position instanceof Match) throw new CardTennisError("bad_position", "A Bot takes match.position, and not the match.");
    if (position.rules) requireSameCards(rules, position.rules);
    const { observation, mask: legal } = observe(rules, position);
    const mask = allowed ?? legal;
    const row = (type, values) => {
      const batch = Array.from({ length: this.#rows }, () => [...values]).flat();
      return new this.ort.Tensor(type, batch, [this.#rows, values.length]);
    };
    let probabilities;
    try {
      const outputs = await this.session.run({
        observation: row("float32", state ? [...observation, ...observeLastPoint(rules, position)] : observation),
        action_mask: row("int8", mask),
        ...(state && { state: row("float32", state) }),
      });
      probabilities = [...outputs.probabilities.data.slice(0, mask.length)];
      this.state &&= outputs.next_state.data.slice(0, state.length);
    } catch (error) {
      throw new CardTennisError("does_not_run", `This Bot does not run under its rules: ${error.message ?? error}`, { cause: error });
    }
    const legalShare = probabilities.reduce((sum, share, action) => sum + share * mask[action], 0);
    if (!(Math.abs(legalShare - 1) < 0.01)) {
      throw new CardTennisError("does_not_run", `This Bot's probabilities of the legal shots add up to ${legalShare}, not 1. Export it again.`);
    }
    return probabilities;
  }

  /** A shot for `Match.play`. It samples: a Bot that always plays its likeliest shot can be read. */
  async choose(position) {
    const probabilities = await this.probabilities(position);
    const mustFight = this.rules.refill && position.match_point;
    return drawShot(this.rules, position, mustFight ? withoutMisses(this.rules, position, probabilities) : probabilities);
  }
}

/** With `refill` a Bot may miss to save a card. It is not shown the match format, so it cannot tell when that is in vain. */
function withoutMisses(rules, position, probabilities) {
  const { shots } = position;
  if (shots.length === 0) return probabilities;
  const { mask } = observe(rules, position);
  const isGood = (action) => beats(rules, shotOf(rules, position, action).card, shots.at(-1).card, direction(rules, shots.length));
  const least = 1e-9; // for a Bot that is sure to miss
  const kept = probabilities.map((share, action) => (mask[action] && isGood(action) ? share + least : 0));
  return kept.some((share) => share > 0) ? kept : probabilities;
}

/** A shot drawn by these probabilities, which are by action, as a Bot gives them. */
export function drawShot(rules, position, probabilities) {
  const { mask } = observe(rules, position);
  const shares = probabilities.map((share, action) => share * mask[action]);
  let mark = (1 - Math.random()) * shares.reduce((sum, share) => sum + share);
  return shotOf(rules, position, shares.findIndex((share) => (mark -= share) <= 1e-12 && share > 0));
}

/** The shot that a legal action stands for. */
export function shotOf(rules, position, action) {
  if (rules.mode === "random") return { place: action };
  const [hand, index] = [Math.floor(action / 2 / rules.ranks), Math.floor(action / 2) % rules.ranks];
  return { hand, card: position.hands[0][hand].find((card) => rankIndex(rules, card) === index), aim: action % 2 };
}

/** The action that stands for a shot: its place among a Bot's probabilities. */
export function actionOf(rules, { place, hand, card, aim }) {
  return rules.mode === "random" ? place : (hand * rules.ranks + rankIndex(rules, card)) * 2 + aim;
}

function requireSameCards(own, given) {
  const differing = CARD_RULES.filter((name) => own[name] !== given[name]);
  if (differing.length === 0) return;
  const listed = (rules) => differing.map((name) => `${name}=${rules[name]}`).join(", ");
  throw new CardTennisError("other_rules", `This Bot plays ${listed(own)}, not ${listed(given)}. Start the match with bot.rules, or export a Bot for these rules.`);
}

/** The content of a Bot's file; or null for an address that only the runtime can read, such as a path on a phone. */
async function bytesOf(model) {
  if (ArrayBuffer.isView(model)) return new Uint8Array(model.buffer, model.byteOffset, model.byteLength);
  if (model?.byteLength !== undefined) return new Uint8Array(model);
  try {
    const files = globalThis.process?.getBuiltinModule?.("node:fs"); // Node.js has it, and it is no import for a bundler to miss
    if (files && !/^https?:/.test(model)) return files.readFileSync(/^file:/.test(model) ? new URL(model) : model);
    const response = await fetch(model);
    return response.ok ? new Uint8Array(await response.arrayBuffer()) : null;
  } catch {
    return null;
  }
}

/** The rules that a Bot's file was made for. It needs no runtime. */
export function rulesInFile(bytes) {
  const wayOut = "A Bot is the bot.onnx that card-tennis train leaves.";
  if (bytes.length === 0) throw new CardTennisError("empty", `This file is empty. ${wayOut}`);
  if (bytes[0] === 0x50 && bytes[1] === 0x4b) throw new CardTennisError("zip", `This file is a zip, such as a checkpoint, and no Bot. ${wayOut}`);
  let entries;
  try {
    entries = onnxMetadata(bytes);
  } catch (error) {
    throw new CardTennisError("damaged", `This file is damaged, or is not an ONNX file. ${wayOut}`, { cause: error });
  }
  let version;
  try {
    const metadata = JSON.parse(entries.get("card_tennis"));
    version = metadata.version;
    if (version <= LATEST_BOT_VERSION && metadata.rules) return checkedRules(metadata.rules);
  } catch {
    // It is told below.
  }
  if (version > LATEST_BOT_VERSION) {
    throw new CardTennisError("too_new", `This Bot has format ${version}, and this release reads up to ${LATEST_BOT_VERSION}. Upgrade Card Tennis.`);
  }
  throw new CardTennisError("not_a_bot", "This file is an ONNX model, but not a Card Tennis Bot. Make one with card-tennis train.");
}

/** A Map of a model's `metadata_props`. The runtimes for JavaScript do not show them. */
function onnxMetadata(bytes) {
  const [GRAPH, METADATA, KEY, VALUE] = [7, 14, 1, 2]; // the numbers of those fields in onnx.proto
  const fields = protobufFields(bytes);
  if (!fields.some(([number]) => number === GRAPH)) throw new Error("It has no graph.");
  const text = (content = []) => Array.from(content, (byte) => String.fromCharCode(byte)).join(""); // what is read of it is ASCII
  const entries = fields.filter(([number]) => number === METADATA).map(([, entry]) => new Map(protobufFields(entry)));
  return new Map(entries.map((entry) => [text(entry.get(KEY)), text(entry.get(VALUE))]));
}

/** [number, content] for each field of a message that holds text, bytes or another message. ONNX has only integers beside. */
function protobufFields(bytes) {
  const [INTEGER, SIZED] = [0, 2];
  const fields = [];
  let at = 0;
  const integer = () => {
    let value = 0;
    for (let scale = 1; at < bytes.length; scale *= 128) {
      const byte = bytes[at++];
      value += (byte % 128) * scale;
      if (byte < 128) return value;
    }
    throw new Error("It ends within a number.");
  };
  while (at < bytes.length) {
    const tag = integer();
    const value = integer();
    if (tag % 8 === INTEGER && tag > 0) continue;
    if (tag % 8 !== SIZED || !(at + value <= bytes.length)) throw new Error("It has a field that no model has, or ends within one.");
    fields.push([Math.floor(tag / 8), bytes.subarray(at, at + value)]);
    at += value;
  }
  return fields;
}
