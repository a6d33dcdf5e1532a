// @ts-check
// The home screen: the match in progress, the form, the record, a Bot of one's own, and what needs the server.

import { whileHere } from "../api.js";
import { $, button, fill, h, say } from "../common.js";
import { announce, notify, showingWait } from "../feedback.js";
import { build, checkedBot } from "./bots.js";
import { openForm, pick, start } from "./form.js";
import { savedSession, titleOf } from "./play.js";
import { drawRecord } from "./record.js";
import { writeBot } from "./storage.js";
import { call, gamesOnBoard } from "./umpire.js";

/** @param {string} id */
const panel = (id) => h("section", { id, class: "panel" });

$("#home").prepend(panel("unfinished"));
$("#home").append(panel("record"), panel("own-bot"), panel("elsewhere"));

export async function openHome() {
  await openForm();
  drawUnfinished();
  drawRecord($("#record"), (opponent, surface) => {
    pick({ opponent, surface, mode: "classic" });
    start();
  });
  drawOwnBot();
  drawElsewhere();
  $("#home").hidden = false;
  scrollTo(0, 0);
}

/**
 * Makes this file the form's opponent, or throws the cause.
 * @param {File} file
 */
export async function openBot(file) {
  notify("");
  await writeBot("opened", await showingWait(checkedBot(file)));
  pick({ opponent: "opened" });
  if ($("#home").hidden) return;
  await whileHere(openHome());
  $("#start").focus();
  announce(say("{} is now your opponent.", file.name));
}

function drawUnfinished() {
  const session = savedSession();
  $("#unfinished").hidden = !session || session.match.mover === null;
  if (!session) return;
  const { rules, score } = session.match;
  const games = gamesOnBoard(score).map((pair) => say("{}-{}", ...pair));
  const facts = [titleOf(session.opponent), say(rules.surface), games.join(" "), call(score)].filter(Boolean);
  const note = h("p", { class: "note" }, say("A new match takes the place of this one."));
  const resume = h("a", { href: "#play", class: "primary" }, say("Resume"));
  fill($("#unfinished"), h("div", {}, h("b", {}, facts.join(" · ")), note), resume);
}

function drawOwnBot() {
  const onchange = () => {
    const [file] = input.files;
    input.value = ""; // so that the same file can be picked again
    if (file) openBot(file);
  };
  const input = h("input", { type: "file", hidden: true, onchange }); // iOS would grey out a type that it does not know
  fill(
    $("#own-bot"),
    h("h2", {}, say("Your own Bot")),
    h(
      "p",
      { class: "soft" },
      say("Pick or drop a bot.onnx, and play it under its own rules. The file stays on this device."),
    ),
    button(say("Open a Bot"), () => input.click(), { id: "open-bot" }),
    input,
  );
}

function drawElsewhere() {
  const text = say(
    "The coach, the grandmaster, the rival that learns your habits, and matches with friends need the full game on a computer. Install Card Tennis, and run:",
  );
  fill(
    $("#elsewhere"),
    h("p", { class: "soft" }, text, " ", h("code", {}, "card-tennis play --web")),
    build.source && h("a", { href: build.source }, say("Get the full game")),
  );
}
