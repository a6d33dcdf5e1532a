// The form for a new match.

import { api } from "./api.js";
import { $, agentName, button, fill, h, say, storedForTab } from "./common.js";
import { notify, settle } from "./feedback.js";

const MATCH_FORMAT = ["match", "final_set", "no_ad"];
const CLASSIC_ONLY = { hand_size: 3, open_hands: false, refill: false };
const FRIENDS = ["friend", "friend-here"];
let wish = null; // what the user has picked, clashes and all; it outlives a match, a reload and a change of language
let setup = null;

const fromFlags = () => ({ ...setup.rules, opponent: setup.opponent, player: setup.player });
const wishKey = () => `form under ${JSON.stringify(fromFlags())}`; // a server started with other flags has its way

/** `refresh` asks the server again what is on offer. */
export function openForm(offer, refresh) {
  setup = offer;
  wish ??= JSON.parse(storedForTab[wishKey()] ?? "null") ?? fromFlags();
  const onOffer = [null, ...FRIENDS, ...setup.agents.map(({ id }) => id)];
  if (![wish.opponent, wish.player].every((id) => onOffer.includes(id))) {
    Object.assign(wish, { opponent: setup.opponent, player: null });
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
  if (FRIENDS.includes(wish.opponent)) lock("player", null, say("A friend plays against you, not against the computer."));
  const bot = setup.agents.find(({ id, fixedRules }) => fixedRules && [values.opponent, values.player].includes(id));
  const cardRules = Object.keys(setup.rules).filter((name) => !MATCH_FORMAT.includes(name));
  if (bot) {
    for (const name of cardRules) lock(name, setup.rules[name], say("{} was trained for this.", bot.name));
  } else if ([values.opponent, values.player].includes("grandmaster")) {
    const reason = say("The grandmaster plays only the game with a draw after every shot.");
    lock("mode", "classic", reason);
    lock("refill", true, reason);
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

/** A row of radio buttons, one for each [value, text, disabled] of `options`. `onPick` may draw the form again. */
export function radioField({ name, title, options, value: picked, locked = false, note, onPick }) {
  const radios = options.map(([value, text, disabled], place) => {
    const id = `${name}-${place}`;
    const onchange = () => {
      onPick(value);
      document.getElementById(id).focus();
    };
    const input = h("input", { type: "radio", id, name, checked: picked === value, disabled, onchange });
    return h("label", { class: name === "surface" && value }, input, h("span", {}, text));
  });
  return h("fieldset", { id: `field-${name}`, disabled: locked }, h("legend", {}, title), radios, h("p", { class: "note" }, note));
}

function drawForm() {
  const { values, locks } = resolved();
  const field = (name, title, options, note = locks[name]) => {
    const onPick = (value) => {
      wish[name] = value;
      storedForTab[wishKey()] = JSON.stringify(wish);
      drawForm();
    };
    return radioField({ name, title, options, value: values[name], locked: name in locks, note, onPick });
  };
  const numbers = (low, high, most = high) => Array.from({ length: high - low + 1 }, (_, place) => [low + place, low + place, low + place > most]);
  const agents = setup.agents.map((agent) => [agent.id, agentName(agent)]);
  const friends = [["friend", say("a friend")], ["friend-here", say("a friend, on this screen")]];
  const toggle = [[false, say("no")], [true, say("yes")]];
  const lengths = [["point", say("one point")], ["game", say("one game")], ["tiebreak", say("tiebreak")], ["set", say("one set")],
    ["best_of_3", say("best of 3")], ["best_of_5", say("best of 5")]];
  const smallDeck = values.ranks < 6 && say("A deck of {} ranks deals at most {} cards to a hand.", values.ranks, values.ranks);
  const handTitles = { refill: say("Draw after every shot"), open_hands: say("Open hands"), hand_size: say("Cards in a hand") };
  const setAside = Object.keys(CLASSIC_ONLY).filter((name) => values.mode === "random" && wish[name] !== CLASSIC_ONLY[name]);
  const modeNote = locks.mode ??
    (setAside.length > 0 && say("Random mode has no hands, so it leaves out: {}.", setAside.map((name) => handTitles[name]).join(", ")));

  fill($("#choices"),
    field("opponent", say("Opponent"), [...agents, ...friends], opponentNote(values.opponent)),
    field("player", say("Who plays"), [[null, say("you")], ...agents], locks.player ?? say("Pick an agent to watch it play the opponent.")),
    field("surface", say("Surface"), [["clay", `${say("clay")} ▲`], ["hard", `${say("hard")} ▼`], ["grass", `${say("grass")} ▲▼`]]),
    field("match", say("Length"), lengths.filter(([value]) => value !== "point" || setup.rules.match === value)),
    field("mode", say("Mode"), [["classic", say("classic")], ["random", say("random (pure luck)")]], modeNote));
  fill($("#deeper"),
    field("refill", handTitles.refill, toggle,
      locks.refill ?? say("Hands carry over from point to point, so even a miss is a choice: which card to shed.")),
    field("ties", say("A card of the same rank"), [["miss", say("misses")], ["good", say("is good")]],
      locks.ties ?? say("If it is good, more shots can be answered, and rallies are longer.")));
  fill($("#more"),
    field("open_hands", handTitles.open_hands, toggle),
    field("hand_size", handTitles.hand_size, numbers(1, 6, values.ranks), locks.hand_size ?? smallDeck),
    field("ranks", say("Ranks in the deck"), numbers(3, 13)),
    field("no_ad", say("One point decides at deuce"), toggle),
    field("final_set", say("The final set at 6-6"),
      [["tiebreak", say("tiebreak")], ["tiebreak_10", say("tiebreak to 10")], ["advantage", say("two games clear")]]));
  preview();
}

function opponentNote(opponent) {
  if (opponent === "rival") return [say("It starts as the champion, learns your habits, and plays against them. It needs about a set to read you."), " ", h("span", { id: "memory", role: "status" })];
  if (opponent === "grandmaster") return say("It plays every shot out hundreds of times, and beats the champion. It does not see your hidden cards.");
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
  if ($("#stand-in").textContent !== (found.notice ?? "")) settle(); // the form moves to make room
  fill($("#stand-in"), found.notice);
  if (found.notice && ["rival", "grandmaster"].includes(body.opponent)) fill($("#field-opponent .note")); // a stand-in learns nothing
  if (found.remembered) {
    fill($("#memory"), say("The rival remembers you from earlier matches."), " ", button(say("Make it forget"), forget, { class: "quiet" }));
  }
}

async function forget() {
  const line = $("#memory");
  await api("rival", { method: "DELETE" });
  fill(line, say("The rival has forgotten your earlier matches."));
}
