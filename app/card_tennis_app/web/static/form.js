// The form for a new match.

import { api } from "./api.js";
import { $, agentName, fill, h, say } from "./common.js";
import { notify } from "./feedback.js";

const MATCH_FORMAT = ["match", "final_set", "no_ad"];
const CLASSIC_ONLY = { hand_size: 3, open_hands: false, refill: false };
const FRIENDS = ["friend", "friend-here"];
let wish = null; // what the user has picked, clashes and all; it outlives a match and a change of language
let setup = null;

/** `refresh` asks the server again what is on offer. */
export function openForm(offer, refresh) {
  setup = offer;
  const idAt = (place) => setup.agents[place]?.id ?? null;
  wish ??= { ...setup.rules, opponent: setup.friend ? "friend" : idAt(setup.opponent), player: idAt(setup.player) };
  const onOffer = [null, ...FRIENDS, ...setup.agents.map(({ id }) => id)];
  if (![wish.opponent, wish.player].every((id) => onOffer.includes(id))) {
    Object.assign(wish, { opponent: idAt(setup.opponent), player: null });
    notify(say("That opponent is no longer on offer. Pick another."));
  }
  drawForm();
  $("#new-match").onsubmit = async (event) => {
    event.preventDefault();
    $("#start").disabled = true;
    try {
      location.hash = encodeURIComponent((await api("matches", { body: request() })).id);
    } catch (error) {
      notify(error.message);
      openForm(await refresh(), refresh);
    } finally {
      $("#start").disabled = false;
    }
  };
  $("#start").disabled = false;
}

/** The values that would be played, and for each field that another overrules, why. */
function resolved() {
  const values = { ...wish };
  const locks = {};
  const lock = (name, value, reason) => ([values[name], locks[name]] = [value, reason]);
  if (FRIENDS.includes(wish.opponent)) lock("player", null, say("A friend plays against you, not against a Bot."));
  const bot = setup.agents.find(({ id, fixedRules }) => fixedRules && [values.opponent, values.player].includes(id));
  const cardRules = Object.keys(setup.rules).filter((name) => !MATCH_FORMAT.includes(name));
  if (bot) {
    for (const name of cardRules) lock(name, setup.rules[name], say("{} was trained for this.", bot.name));
  } else if (values.mode === "random") {
    for (const [name, value] of Object.entries(CLASSIC_ONLY)) lock(name, value, say("Random mode has no hands."));
  }
  values.hand_size = Math.min(values.hand_size, values.ranks);
  if (["point", "game", "tiebreak"].includes(values.match)) lock("final_set", "tiebreak", say("This match has no sets."));
  if (["point", "tiebreak"].includes(values.match)) lock("no_ad", false, say("This match has no deuce."));
  return { values, locks };
}

function request() {
  const { opponent, player, ...options } = resolved().values;
  return { options, opponent, player };
}

function drawForm() {
  const { values, locks } = resolved();
  const field = (name, title, options, note = locks[name]) => {
    const radios = options.map(([value, text, disabled], place) => {
      const id = `${name}-${place}`;
      const onchange = () => {
        wish[name] = value;
        drawForm();
        document.getElementById(id).focus();
      };
      const input = h("input", { type: "radio", id, name, checked: values[name] === value, disabled, onchange });
      return h("label", { class: name === "surface" && value }, input, h("span", {}, text));
    });
    return h("fieldset", { id: `field-${name}`, disabled: name in locks }, h("legend", {}, title), radios, h("p", { class: "note" }, note));
  };
  const numbers = (low, high, most = high) => Array.from({ length: high - low + 1 }, (_, place) => [low + place, low + place, low + place > most]);
  const agents = setup.agents.map((agent) => [agent.id, agentName(agent)]);
  const friends = [["friend", say("a friend")], ["friend-here", say("a friend, on this screen")]];
  const toggle = [[false, say("no")], [true, say("yes")]];
  const lengths = [["point", say("one point")], ["game", say("one game")], ["tiebreak", say("tiebreak")], ["set", say("one set")],
    ["best_of_3", say("best of 3")], ["best_of_5", say("best of 5")]];
  const smallDeck = values.ranks < 6 && say("A deck of {} ranks deals at most {} cards to a hand.", values.ranks, values.ranks);

  fill($("#choices"),
    field("opponent", say("Opponent"), [...agents, ...friends], friendNote(values.opponent)),
    field("surface", say("Surface"), [["clay", `${say("clay")} ▲`], ["hard", `${say("hard")} ▼`], ["grass", `${say("grass")} ▲▼`]]),
    field("match", say("Length"), lengths.filter(([value]) => value !== "point" || setup.rules.match === value)),
    field("mode", say("Mode"), [["classic", say("classic")], ["random", say("random (pure luck)")]]));
  fill($("#more"),
    field("refill", say("Draw after every shot"), toggle),
    field("open_hands", say("Open hands"), toggle),
    field("ties", say("A card of the same rank"), [["miss", say("misses")], ["good", say("is good")]]),
    field("hand_size", say("Cards in a hand"), numbers(1, 6, values.ranks), locks.hand_size ?? smallDeck),
    field("ranks", say("Ranks in the deck"), numbers(3, 13)),
    field("no_ad", say("One point decides at deuce"), toggle),
    field("final_set", say("The final set at 6-6"),
      [["tiebreak", say("tiebreak")], ["tiebreak_10", say("tiebreak to 10")], ["advantage", say("two games clear")]]),
    field("player", say("Who plays"), [[null, say("you")], ...agents]));
  preview();
}

function friendNote(opponent) {
  if (opponent === "friend-here") return say("The cards are covered while you pass the screen.");
  if (opponent !== "friend") return "";
  return setup.lan ? say("You get a link to send them.") : say("You get a link. For it to open on another device, start the server with --lan.");
}

/** The rules for the form as it stands, and who would really play. */
async function preview() {
  const body = request();
  const found = await api("preview", { body }).catch(() => null); // Play will say what is wrong
  if (!found || JSON.stringify(body) !== JSON.stringify(request())) return;
  fill($("#rules ol"), found.primer.map((line) => h("li", {}, line)));
  fill($("#stand-in"), found.notice);
}
