// The form for a new match, and the list of saved ones.

import { $, api, fill, h, say, warn, words } from "./common.js";

const MATCH_FORMAT = ["match", "final_set", "no_ad"];
const CLASSIC_ONLY = { hand_size: 3, open_hands: false, refill: false };
let wish = null; // the form's values, which outlive a match and a change of language

export async function openHome(setup) {
  wish ??= { ...setup.rules, opponent: setup.opponent, player: setup.player };
  form(setup);
  $("#new-match").onsubmit = (event) => {
    event.preventDefault();
    start().catch((error) => warn(error.message));
  };
  $("#home").hidden = false;
  const { matches, damaged } = await api("matches");
  fill($("#saved ul"), matches.map(savedItem), damaged.map((problem) => h("li", { class: "lost" }, problem)));
  $("#saved").hidden = !matches.length && !damaged.length;
}

function form(setup) {
  const fixed = [wish.opponent, wish.player].some((agent) => setup.agents[agent]?.fixedRules);
  const locked = (name) =>
    (fixed && name in setup.rules && !MATCH_FORMAT.includes(name)) || (wish.mode === "random" && name in CLASSIC_ONLY);
  for (const name of Object.keys(setup.rules).filter(locked)) wish[name] = fixed ? setup.rules[name] : CLASSIC_ONLY[name];
  wish.hand_size = Math.min(wish.hand_size, wish.ranks);

  const field = (name, title, options) => {
    const change = (value, id) => () => {
      wish[name] = value;
      form(setup);
      document.getElementById(id).focus();
    };
    const radios = options.map(([value, text], place) => {
      const id = `${name}-${place}`;
      const input = h("input", { type: "radio", id, name, checked: wish[name] === value, onchange: change(value, id) });
      return h("label", { class: name === "surface" && value }, input, h("span", {}, text));
    });
    return h("fieldset", { disabled: locked(name) }, h("legend", {}, title), radios);
  };
  const numbers = (low, high) => Array.from({ length: high - low + 1 }, (_, place) => [low + place, low + place]);
  const agents = setup.agents.map(({ name }, place) => [place, say(name)]);
  const toggle = [[false, say("no")], [true, say("yes")]];
  const lengths = [["point", say("one point")], ["game", say("one game")], ["tiebreak", say("tiebreak")], ["set", say("one set")],
    ["best_of_3", say("best of 3")], ["best_of_5", say("best of 5")]];

  fill($("#choices"),
    field("opponent", say("Opponent"), agents),
    field("surface", say("Surface"), [["clay", `${say("clay")} ▲`], ["hard", `${say("hard")} ▼`], ["grass", `${say("grass")} ▲▼`]]),
    field("match", say("Length"), lengths.filter(([value]) => value !== "point" || wish.match === value)),
    field("mode", say("Mode"), [["classic", say("classic")], ["random", say("random (pure luck)")]]));
  fill($("#more"),
    field("refill", say("Draw after every shot"), toggle),
    field("open_hands", say("Open hands"), toggle),
    field("ties", say("A card of the same rank"), [["miss", say("misses")], ["good", say("is good")]]),
    field("hand_size", say("Cards in a hand"), numbers(1, Math.min(6, wish.ranks))),
    field("ranks", say("Ranks in the deck"), numbers(3, 13)),
    field("no_ad", say("One point decides at deuce"), toggle),
    field("final_set", say("The final set at 6-6"),
      [["tiebreak", say("tiebreak")], ["tiebreak_10", say("tiebreak to 10")], ["advantage", say("two games clear")]]),
    field("player", say("Who plays"), [[null, say("you")], ...agents]));
}

async function start() {
  const { opponent, player, ...options } = wish;
  $("#start").disabled = true;
  try {
    const match = await api("matches", { options, opponent, player });
    addEventListener("hashchange", () => warn(match.notice), { once: true });
    location.hash = match.id;
  } finally {
    $("#start").disabled = false;
  }
}

function savedItem(match) {
  const date = new Date(match.started).toLocaleString(words.language, { dateStyle: "medium", timeStyle: "short" });
  const players = [match.watched, match.opponent].filter(Boolean).map((name) => say(name)).join(" – ");
  return h("li", {},
    h("div", {},
      h("b", { class: ["won", "lost"][match.winner] }, match.games.map((games) => say("{}-{}", ...games)).join(" ")),
      ` ${players}, ${say(match.surface)}`, h("small", { class: "soft" }, date)),
    h("a", { href: `#${encodeURIComponent(match.id)}` }, match.winner === null ? say("Resume") : say("Review")));
}
