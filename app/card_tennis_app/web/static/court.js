// Draws one frame from the server, and turns clicks and keys on it into an action.

import { cardElement, rankName } from "./cards.js";
import { $, fill, h, outcomeClass, say } from "./common.js";
import { announce } from "./feedback.js";
import { drawScore } from "./scoreboard.js";

const RALLY_SHOWN = 7;
const [BALL_INSET, BALL_GAP] = [28, 12]; // pixels from the hand's outer side, and from its edge by the net
let shown = null; // { match, frame, onAction, picked }

/** From the side of `match.seat`. `onAction(action, card, aim)` is given only when the user may play. */
export function draw(match, frame, onAction = null) {
  // News that is no shot, such as a friend's word on hints, leaves the picked card and the hint as they are.
  const sameTurn = onAction && shown?.onAction && match.winner === null && ["id", "turn"].every((key) => shown.match[key] === match[key]);
  const { rank, suit } = (sameTurn && shown.picked) || {};
  shown = { match, frame, onAction, picked: frame.hands.flat(2).find((card) => card && card.rank === rank && card.suit === suit) };
  $("#court").className = `${match.rules.surface} ${match.rules.mode}`;
  $("#court").style.setProperty("--held", Math.max(match.rules.hand_size, 3));
  drawScore(match, frame);
  const last = frame.mover !== null && match.lastPoint;
  rally(match, last && !frame.rally.length ? last : frame);
  $("#rally").className = last && !frame.rally.length ? "past" : "";
  fill($("#last"), last && `${last.message} ${last.call}.`).className = outcomeClass(match, last?.pointWinner);
  fill($("#remark"), match.remark);
  fill($("#message"), frame.message).className = outcomeClass(match, frame.pointWinner);
  fill($("#discards"), frame.discards.length ? say("Discards: {}", frame.discards.map(rankName).join(" ")) : "");
  fill($("#last-misses"), frame.lastMisses.map((miss) => h("div", {}, miss)));
  if (!(sameTurn && match.hintsAllowed)) fill($("#advice"));
  holdings();
}

function rally({ names, seat }, frame) {
  const shots = frame.rally.slice(-RALLY_SHOWN).map((shot) => {
    const missed = frame.missed && shot === frame.rally.at(-1);
    const aim = shot.aim === null || missed ? "" : shot.aim ? say("aimed right") : say("aimed left");
    return h("li", { class: `${shot.seat === seat ? "near" : "far"} ${missed ? "missed" : ""}` },
      h("span", { class: "unseen" }, names[shot.seat]), cardElement(shot), h("span", { class: "unseen" }, aim));
  });
  const way = frame.mover !== null && frame.direction;
  const sign = way ? h("li", { class: "demand" }, h("b", { "aria-hidden": "true" }, way > 0 ? "▲" : "▼"), frame.demand) : "";
  fill($("#rally"), shots, sign);
}

function holdings() {
  const { match, frame, onAction, picked } = shown;
  const focused = $("#court").contains(document.activeElement) || document.activeElement === document.body;
  for (const [seat, end] of [[match.seat, $("#near")], [1 - match.seat, $("#far")]]) {
    fill(end, frame.hands.length ? [0, 1].map((side) => hand(seat, side)) : pile(seat));
  }
  for (const [place, button] of choices().slice(0, frame.hands.length ? 9 : 0).entries()) button.dataset.key = place + 1;
  fill($("#instruction"), onAction ? `${frame.wrap} ${instruction(match.rules, frame, picked)}`.trim() : "");
  if (onAction && focused) ($(".aim") ?? $("#near button:not(.bad)") ?? choices()[0]).focus({ preventScroll: true });
  placeBall();
}

function instruction(rules, frame, picked) {
  if (rules.mode === "random") return say("Pick any card. It is all luck.");
  if (frame.forced) return frame.choice ? say("No card will do. Pick one to shed.") : say("No card will do. Pick any to go on.");
  if (!picked) return say("Pick a card, then aim it.");
  return picked.good ? say("Aim at the left or the right hand.") : say("That card will miss. Aim it anyway, or pick another.");
}

function hand(seat, side) {
  const { match, frame, onAction, picked } = shown;
  const title = side ? say("right") : say("left");
  const due = frame.mover === seat && frame.playable.includes(side);
  // The second click of a double click would put the card back, so it is passed over.
  const cards = frame.hands[seat][side].map((card) => {
    if (!onAction || card?.action === undefined) return cardElement(card);
    const state = { class: !card.good && !frame.forced && "bad", "aria-description": !card.good && say("would miss") };
    return cardElement(card, { ...state, "aria-pressed": String(card === picked), onclick: (event) => event.detail < 2 && pick(card) });
  });
  const aim = seat !== match.seat && picked &&
    h("button", { class: "aim", onclick: () => hit(picked, side) },
      h("span", {}, side ? `${say("Aim right")} →` : `← ${say("Aim left")}`));
  const idle = onAction && seat === match.seat && !due;
  const group = { class: `hand ${due ? "due" : idle ? "idle" : ""}`, role: "group", "aria-label": `${match.names[seat]}, ${title}` };
  return h("div", group, h("small", { "aria-hidden": "true" }, title), h("div", { class: "cards" }, cards), aim);
}

function pile(seat) {
  const { match, frame, onAction } = shown;
  const cards = frame.piles[seat].map((position) =>
    cardElement(null, onAction && seat === match.seat ? { onclick: () => play(position) } : { "aria-hidden": "true" }));
  const title = say("cards in the pile: {}", cards.length);
  const group = { class: `hand ${frame.mover === seat ? "due" : ""}`, role: "group", "aria-label": `${match.names[seat]}, ${title}` };
  return h("div", group, h("small", { "aria-hidden": "true" }, title), h("div", { class: "cards" }, cards));
}

/** Play the first card on offer. */
export const playAnyCard = () => choices()[0]?.click();

const choices = () => [...document.querySelectorAll("#near button")];

function pick(card) {
  if (shown.frame.forced) return hit(card, 0);
  shown.picked = card === shown.picked ? null : card;
  holdings();
  announce($("#instruction").textContent);
}

/** A card comes with the action that aims it left. The next one aims it right. */
const hit = (card, aim) => play(card.action + aim, card, aim);

function play(...shot) {
  const { onAction } = shown;
  Object.assign(shown, { onAction: null, picked: null }); // a second click finds nothing to press
  holdings();
  onAction?.(...shot);
}

/** The ball lies by the hand that it was aimed at; before a serve, by the server. It keeps to the side, clear of the rally. */
export function placeBall() {
  if (!shown || $("#match").hidden) return;
  const { match, frame } = shown;
  const last = frame.rally.at(frame.missed ? -2 : -1);
  const seat = last ? 1 - last.seat : frame.server;
  const far = seat !== match.seat;
  const end = $(far ? "#far" : "#near");
  const [court, box] = [$("#court"), (last && end.children[last.aim ?? 0]) || end].map((one) => one.getBoundingClientRect());
  const y = far ? box.bottom + BALL_GAP : box.top - BALL_GAP;
  const x = last?.aim ? box.right - BALL_INSET : box.left + BALL_INSET;
  $("#ball").style.translate = `${x - court.left}px ${y - court.top}px`;
}

export function keyHelp({ rules, watching }) {
  if (watching) return say("Keys: Space pauses and goes on, and → plays the next shot.");
  if (rules.mode === "random") return say("Keys: ← and → move along the pile, and Enter plays the card.");
  return say("Keys: 1 picks the first card that you may play, 2 the second, and so on; or move with ← and →, and pick with Enter. Then ← or → aims, and Esc takes the card back. H gives a hint.");
}

export function pressKey(event) {
  if (!shown?.onAction) return;
  const side = { ArrowLeft: 0, KeyL: 0, ArrowRight: 1, KeyR: 1 }[event.code];
  const buttons = choices();
  if (/^[1-9]$/.test(event.key)) buttons[event.key - 1]?.click();
  else if (event.key === "Escape" && shown.picked) pick(shown.picked);
  else if (side !== undefined && shown.picked) hit(shown.picked, side);
  else if (side !== undefined) buttons.at((buttons.indexOf(document.activeElement) + 2 * side - 1) % buttons.length)?.focus();
  else return;
  event.preventDefault();
}
