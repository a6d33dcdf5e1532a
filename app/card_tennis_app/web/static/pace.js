// Turns that play themselves: a watched match, which can be paused and stepped, and forced misses.

import { pause, whileHere } from "./api.js";
import { $, fill, h, keepInHistory, say, stored } from "./common.js";

const FORCED_MISS = 1400; // milliseconds: enough to see that no card will do
const AUTO = "plays forced misses";
let paused = false;
let wake = () => {};

export function offerPause({ watching, winner }) {
  $("#watch").hidden = !watching || winner !== null;
  $("#pause").onclick = () => setPaused(!paused);
  $("#step").onclick = () => {
    setPaused(true);
    wake();
  };
  setPaused(watching && Boolean(history.state?.paused));
}

function setPaused(wish) {
  paused = wish;
  keepInHistory({ paused });
  fill($("#pause"), paused ? say("Go on") : say("Pause"));
  if (!paused) wake();
}

/** Wait so long; or in a paused match, until the watcher asks for more. */
export function beat(milliseconds) {
  return whileHere(new Promise((resolve) => {
    wake = resolve;
    pause(milliseconds).then(() => paused || resolve());
  }));
}

export function pressWatchKey(event) {
  const onAControl = event.target.matches("button, summary"); // which takes Space itself
  if (event.code === "ArrowRight") $("#step").click();
  else if (event.code === "Space" && !onAControl) $("#pause").click();
  else return;
  event.preventDefault();
}

/** The switch, at a miss that leaves nothing to choose, which `play` then plays after a moment; and while it is on. */
export function forcedMissSwitch({ forced, choice }, play) {
  const due = forced && !choice;
  if (!due && !stored[AUTO]) return null;
  const onchange = () => {
    stored[AUTO] = box.checked ? "yes" : "";
    playSoon();
  };
  const box = h("input", { type: "checkbox", checked: Boolean(stored[AUTO]), onchange });
  const playSoon = () => due && box.checked && pause(FORCED_MISS).then(() => box.checked && box.isConnected && play());
  playSoon();
  return h("label", { class: "switch" }, box, say("Play forced misses for me"));
}
