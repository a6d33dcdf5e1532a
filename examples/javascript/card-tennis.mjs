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
      if (this.sets[player] < SETS_TO_WIN[rules.match]) return void (this.games = [0, 0]);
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

  /** `rules` has a Bot's rules, and the match format. `pick` chooses the next card from the stock. */
  constructor(rules, { server = Math.random() < 0.5 ? 0 : 1, pick = anyOf } = {}) {
    Object.assign(this, { rules: { ...DEFAULTS, ...rules }, pick, mover: server }); // the mover is null at the end
    this.score = new Score(this.rules, server);
    this.#deal();
  }

  /** Play a shot for the mover. If that ends the point, return { server, winner, reason }. */
  play(shot) {
    const { rules, mover, shots } = this;
    const [ball, way] = [shots.at(-1), direction(rules, shots.length)];
    const { card, hand, aim } = rules.mode === "random" ? this.#turnUp(shot) : this.#takeFromHand(shot, ball);
    const good = !ball || beats(rules, card, ball.card, way);
    shots.push({ card, hand, aim });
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
    const hidden = (hand) => hand.map(() => null);
    const { points, games, sets } = score.folded;
    const last = this.shots.length < 2 ? this.lastPoint : null; // a player sees it once, at the first turn after it
    return {
      hands: pair(this.hands).map((hands, player) => (player === 0 || rules.open_hands ? hands : hands.map(hidden))),
      piles: pair(this.piles).map((pile) => [...pile.keys()]),
      shots: this.shots, discards: this.discards, last_cards: rules.refill ? pair(this.lastCards) : [],
      serving: score.server === mover, tiebreak: score.tiebreak, points: pair(points), games: pair(games), sets: pair(sets),
      last_point: last && { served: last.server === mover, won: last.winner === mover, shots: last.shots },
    };
  }

  #takeFromHand({ hand, card, aim }, ball) {
    const cards = this.hands[this.mover]?.[hand];
    if (!cards?.includes(card) || (ball && hand !== ball.aim) || ![0, 1].includes(aim)) throw new Error(`${card} cannot be played so.`);
    cards.splice(cards.indexOf(card), 1);
    return { card, hand, aim };
  }

  #turnUp({ place }) {
    const card = this.piles[this.mover]?.get(place);
    if (!card) throw new Error(`The mover has no card at place ${place}.`);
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
    return this.stock.splice(this.stock.indexOf(this.pick(this.stock)), 1)[0];
  }
}

/** A Bot's two inputs. docs/environment.md lists the pieces. */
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

/** What follows the observation for a Bot that remembers. docs/memory.md lists the pieces. */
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

  /** `ort` is an ONNX Runtime module, `model` the Bot's bytes or address, and `rules` those that it was made for. */
  static async load(ort, model, rules) {
    const session = await ort.InferenceSession.create(model);
    const size = session.inputNames.includes("state") && session.inputMetadata.find((input) => input.name === "state").shape[1];
    return Object.assign(new Bot(), { ort, rules: { ...DEFAULTS, ...rules }, session, state: size ? new Float32Array(size) : null });
  }

  /** Forget the last match. */
  reset() {
    this.state &&= new Float32Array(this.state.length);
  }

  /** A Bot that remembers takes each call as its next turn, so make just one for each turn, to this or to `choose`. */
  async probabilities(position) {
    const { rules, state } = this;
    const { observation, mask } = observe(rules, position);
    const row = (type, values) => new this.ort.Tensor(type, values, [1, values.length]);
    const outputs = await this.session.run({
      observation: row("float32", state ? [...observation, ...observeLastPoint(rules, position)] : observation),
      action_mask: row("int8", mask),
      ...(state && { state: row("float32", state) }),
    });
    this.state &&= outputs.next_state.data;
    return [...outputs.probabilities.data];
  }

  /** A shot for `Match.play`. It samples: a Bot that always plays its likeliest shot can be read. */
  async choose(position) {
    const { rules } = this;
    const probabilities = await this.probabilities(position);
    let mark = (1 - Math.random()) * probabilities.reduce((sum, share) => sum + share);
    const action = probabilities.findIndex((share) => (mark -= share) <= 1e-12 && share > 0);
    if (rules.mode === "random") return { place: action };
    const [hand, index] = [Math.floor(action / 2 / rules.ranks), Math.floor(action / 2) % rules.ranks];
    return { hand, card: position.hands[0][hand].find((card) => rankIndex(rules, card) === index), aim: action % 2 };
  }
}
