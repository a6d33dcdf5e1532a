// The types of card-tennis.mjs. Keep the two files side by side, and TypeScript and editors will find them.

/** A rank and a suit, such as "10H". */
export type Card = string;
/** 0 or 1. */
export type Player = number;
/** A hand or an aim: 0 for left, and 1 for right. */
export type Side = number;
/** Player 0's count, then player 1's. In a `Position`, the mover's comes first. */
export type Pair = [number, number];

/** The options that decide how cards are played. A Bot is made for one set of these. */
export interface CardRules {
  mode: "classic" | "random";
  surface: "clay" | "hard" | "grass";
  ties: "miss" | "good";
  /** From 3 to 13. */
  ranks: number;
  /** From 1 to 6, and no more than `ranks`. */
  hand_size: number;
  open_hands: boolean;
  refill: boolean;
}

export interface Rules extends CardRules {
  match: "best_of_3" | "best_of_5" | "set" | "tiebreak" | "game" | "point";
  final_set: "tiebreak" | "tiebreak_10" | "advantage";
  no_ad: boolean;
}

export interface ClassicShot {
  hand: Side;
  card: Card;
  aim: Side;
}

export interface RandomShot {
  /** Where the card lies in the mover's pile, from 0. */
  place: number;
}

export type Shot = ClassicShot | RandomShot;

/** A shot that has been played. It has no hand and no aim in Random mode. */
export interface PlayedShot {
  card: Card;
  hand: Side | null;
  aim: Side | null;
}

export interface Point {
  server: Player;
  winner: Player;
  /** "no_card" if a good shot left the other player nothing to play. */
  reason: "miss" | "no_card";
}

/** The card last played from a hand, with the ball that it failed to beat. */
export interface LastCard {
  card: Card;
  missed: Card | null;
  direction: number;
}

/** What the mover sees. Every pair has the mover first. */
export interface Position {
  /** A position from a test file has none. */
  rules?: CardRules;
  /** By [player, hand]. A hidden card is null. */
  hands: (Card | null)[][][];
  /** In Random mode, the places left in each pile. */
  piles: number[][];
  shots: PlayedShot[];
  discards: Card[];
  last_cards: (LastCard | null)[][];
  serving: boolean;
  tiebreak: boolean;
  points: Pair;
  games: Pair;
  sets: Pair;
  /** Whether this point can end the match. It is no input of a Bot, and only `choose` reads it. */
  match_point?: boolean;
  last_point?: { served: boolean; won: boolean; shots: PlayedShot[] } | null;
}

export interface SavedMatch {
  version: number;
  rules: Rules;
  server: Player;
  /** Every card that has left the stock, in order, with spaces between. */
  drawn: string;
  /** As a record writes them, such as "9S LR". */
  shots: string[];
}

export type ErrorCode =
  | "bad_rules"
  | "bad_card"
  | "bad_position"
  | "illegal_shot"
  | "other_rules"
  | "unreadable"
  | "empty"
  | "zip"
  | "damaged"
  | "not_a_bot"
  | "too_new"
  | "does_not_run";

/** Bad input. The message names the cause and the way out, and `code` is its kind. */
export class CardTennisError extends Error {
  constructor(code: ErrorCode, message: string, options?: { cause?: unknown });
  code: ErrorCode;
}

/** Every option, checked, with the default for each that is left out. */
export function checkedRules(options?: Partial<Rules>): Rules;
/** All options but those of the match format. */
export function cardRules(rules: CardRules): CardRules;
/** 1 if this shot must go higher, -1 if lower, and 0 for the serve, which is shot 0. */
export function direction(rules: CardRules, shot: number): number;
/** Whether the card is a good reply to the ball, when it must go this way. */
export function beats(rules: CardRules, card: Card, ball: Card, way: number): boolean;

export class Score {
  constructor(rules: Rules, server: Player);
  rules: Rules;
  points: Pair;
  games: Pair;
  sets: Pair;
  /** The games of each set before this one. */
  earlierSets: Pair[];
  winner: Player | null;
  /** Who serves the first point of this game. */
  opener: Player;
  get server(): Player;
  get tiebreak(): boolean;
  /** The smallest score with the same future, which is what a Bot is shown. */
  get folded(): { points: Pair; games: Pair; sets: Pair };
  /** A score that later points leave as it is. */
  copy(): Score;
  /** The score once this player has won a point. This one stays as it is. */
  after(player: Player): Score;
  /** Give this player a point. */
  award(player: Player): void;
}

/** Chooses the next card from the stock. */
export type PickCard = (stock: Card[]) => Card;

export class Match {
  /** The server and the cards are drawn at random, unless `server` and `pick` are given. */
  constructor(rules?: Partial<Rules>, options?: { server?: Player; pick?: PickCard });
  /** The match that `JSON.stringify(match)` saved, from that text or its object. It is played through, to check it. */
  static restore<T extends Match>(
    this: new (
      ...parameters: ConstructorParameters<typeof Match>
    ) => T,
    saved: SavedMatch | string,
    options?: { pick?: PickCard },
  ): T;
  rules: Rules;
  score: Score;
  /** Null once the match is over. */
  mover: Player | null;
  /** Of this point, the serve first. */
  shots: PlayedShot[];
  /** In Classic mode, the cards by [player, hand], hidden ones too. */
  hands: Card[][][];
  /** In Random mode, each player's cards by their place. */
  piles: Map<number, Card>[];
  stock: Card[];
  discards: Card[];
  lastCards: (LastCard | null)[][];
  lastPoint: { server: Player; winner: Player; shots: PlayedShot[] } | null;
  pick: PickCard;
  /** What the mover sees. */
  get position(): Position;
  /** Every shot that the mover may play. None is left once the match is over. */
  get legalShots(): Shot[];
  /** Play a shot for the mover, and return the point if that ends it. An illegal shot throws, and changes nothing. */
  play(shot: Shot): Point | null;
  /** What `Match.restore` takes. It holds the hidden cards too. */
  toJSON(): SavedMatch;
}

/** A shot for Random mode, where none is better than another, so that no Bot is needed. */
export function anyPlace(position: Position): RandomShot;
/** The shot that a record writes as "9S LR", or in Random mode as "9S 12". */
export function readShot(text: string): Shot;
/** The shot that a legal action stands for. */
export function shotOf(rules: CardRules, position: Position, action: number): Shot;
/** The action that stands for a shot: its place among a Bot's probabilities. */
export function actionOf(rules: CardRules, shot: Shot): number;
/** A shot drawn by these probabilities, which are by action, as a Bot gives them. */
export function drawShot(rules: CardRules, position: Position, probabilities: number[]): Shot;
/** A Bot's two inputs. */
export function observe(rules: CardRules, position: Position): { observation: number[]; mask: Int8Array };
/** What follows the observation for a Bot that remembers. */
export function observeLastPoint(rules: CardRules, position: Position): number[];
/** The rules that a Bot's file was made for. It needs no runtime. */
export function rulesInFile(bytes: Uint8Array): Rules;

/** An ONNX Runtime module, such as onnxruntime-web. */
export interface Runtime {
  InferenceSession: { create(model: never): unknown };
  Tensor: new (...parameters: never) => unknown;
}

export class Bot {
  /** `model` is the Bot's bytes or address. Any `rules` must agree with its file's. */
  static load(ort: Runtime, model: Uint8Array | ArrayBufferLike | string, rules?: Partial<Rules>): Promise<Bot>;
  private constructor();
  rules: Rules;
  /** What it remembers of this match, if it is a Bot that does. */
  state: Float32Array | null;
  /** The runtime's session. Release it when the Bot is no longer needed. */
  session: { release(): Promise<void> };
  /** Forget the last match. */
  reset(): void;
  /**
   * By action. A Bot that remembers takes each call as its next turn, to this or to `choose`.
   * `allowed` is a mask that leaves it fewer than all the legal actions.
   */
  probabilities(position: Position, allowed?: Int8Array): Promise<number[]>;
  /** A shot for `Match.play`, drawn by its probabilities. With `refill`, it never gives up a match point. */
  choose(position: Position): Promise<Shot>;
}
