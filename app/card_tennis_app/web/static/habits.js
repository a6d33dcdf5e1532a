// "Your habits": tables that show at once, and fill in as the server works out their slow figures.

import { api, pause } from "./api.js";
import { $, fill, h, localTime, say } from "./common.js";
import { patiently } from "./recovery.js";

const ASK_EVERY = 700; // milliseconds

export async function showHabits() {
  let drawn = null;
  for (let afresh = true; ; afresh = false) {
    const { tables, ready, progress } = await patiently(() => api("habits", { query: { afresh }, quiet: !afresh }));
    if (drawn !== (drawn = JSON.stringify(tables))) {
      fill($("#tables"), tables.length ? tables.map(section) : h("p", { class: "panel" }, say("Play a match against the computer first.")));
    }
    $("#habits").hidden = false;
    $("#working").hidden = ready;
    $("#working progress").value = progress;
    if (afresh) scrollTo(0, 0);
    if (ready) return;
    await pause(ASK_EVERY);
  }
}

function section({ title, head, rows, note, text_columns: texts, time_column: times }) {
  const dated = (cells) => cells.map((cell, place) => (place === times ? localTime(cell) : cell));
  const row = (tag, cells) => h("tr", {}, cells.map((cell, place) => h(tag, { class: place < texts && "text" }, cell)));
  return h("section", { class: "panel" },
    h("h3", {}, title),
    rows.length > 0 && h("table", {}, row("th", head), rows.map((cells) => row("td", dated(cells)))),
    h("p", { class: rows.length ? "note" : "soft" }, note));
}
