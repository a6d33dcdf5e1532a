// Playing cards.

import { h, say } from "./common.js";

const SUITS = { S: "♠", H: "♥", D: "♦", C: "♣" };
// Pips as rows down the face, by column: the two sides, then the middle.
const PIPS = {
  2: [[], [0, 100]],
  3: [[], [0, 50, 100]],
  4: [[0, 100], []],
  5: [[0, 100], [50]],
  6: [[0, 50, 100], []],
  7: [[0, 50, 100], [25]],
  8: [[0, 50, 100], [25, 75]],
  9: [[0, 33, 67, 100], [50]],
  10: [[0, 33, 67, 100], [17, 83]],
};
const FIGURES = { 11: "♞", 12: "♛", 13: "♚" };

export const rankName = (rank) => (rank > 10 ? say("JQKA"[rank - 11]) : String(rank));

export function cardName({ rank, suit }) {
  const face = [say("jack"), say("queen"), say("king"), say("ace")][rank - 11] ?? rank;
  const names = { S: say("{} of spades", face), H: say("{} of hearts", face), D: say("{} of diamonds", face) };
  return names[suit] ?? say("{} of clubs", face);
}

/** A card, or for null the back of one. It is a button if `onclick` is among the attributes. */
export function cardElement(card, attributes = {}) {
  const label = card ? cardName(card) : say("face-down card");
  const element = attributes.onclick
    ? h("button", attributes, h("span", { class: "unseen" }, label))
    : h("span", { role: "img", "aria-label": label, ...attributes });
  element.classList.add("card", !card ? "back" : "HD".includes(card.suit) ? "red" : "black");
  if (card) element.append(h("span", { "aria-hidden": "true" }, face(card)));
  return element;
}

function face({ rank, suit }) {
  const sign = `${SUITS[suit]}\ufe0e`; // or phones draw an emoji
  const corner = h("span", { class: "corner" }, h("b", {}, rankName(rank)), sign);
  if (rank > 10) return [corner, h("span", { class: rank < 14 ? "figure" : "ace" }, FIGURES[rank] ?? sign)];
  const [sides, middle] = PIPS[rank];
  const pips = [0, 100, 50].flatMap((left) =>
    (left === 50 ? middle : sides).map((top) => {
      const pip = h("i", { class: top > 50 && "turned" }, sign);
      Object.assign(pip.style, { left: `${left}%`, top: `${top}%` });
      return pip;
    }),
  );
  return [corner, h("span", { class: "pips" }, pips)];
}
