// The list of saved matches, a page at a time.

import { api, matchPath } from "./api.js";
import { $, button, fill, h, outcomeClass, say, words } from "./common.js";
import { notify, settle } from "./feedback.js";

export async function listSaved(skip = 0) {
  const { matches, damaged, total, pageSize } = await api("matches", { query: { skip } });
  if (skip >= total && skip > 0) return listSaved(Math.max(skip - pageSize, 0)); // its last match has been removed
  const turnTo = (place) => async () => {
    await listSaved(place);
    settle();
    $("#saved h2").focus();
  };
  fill($("#saved ul"), matches.map((match) => item(match, skip)), damaged.map((problem) => h("li", { class: "lost" }, problem)));
  fill($("#pages"), total > pageSize ? [
    button(say("Newer"), turnTo(Math.max(skip - pageSize, 0)), { disabled: skip === 0 }),
    h("span", { class: "soft" }, say("{} to {} of {}", skip + 1, Math.min(skip + pageSize, total), total)),
    button(say("Older"), turnTo(skip + pageSize), { disabled: skip + pageSize >= total }),
  ] : []);
  $("#saved").hidden = !total;
}

function item(match, skip) {
  const started = new Date(match.started);
  const date = isNaN(started) ? "" : started.toLocaleString(words.language, { dateStyle: "medium", timeStyle: "short" });
  const players = match.people.length === 1 ? match.titles[1 - match.people[0]] : match.titles.join(" – ");
  const facts = [match.length, say(match.surface), say("points: {}", match.points), date].filter(Boolean).join(" · ");
  const controls = h("div", { class: "controls" });

  const offer = () =>
    fill(controls,
      h("a", { href: `#${encodeURIComponent(match.id)}` }, match.winner === null ? say("Resume") : say("Review")),
      button("✕", confirm, { class: "quiet", "aria-label": say("Remove"), title: say("Remove") }));
  const confirm = () => {
    settle();
    fill(controls, button(say("Remove for good"), remove, { class: "danger" }), button(say("Keep"), offer)).lastChild.focus();
  };
  const remove = async () => {
    await api(matchPath(match.id), { method: "DELETE" }).then(() => notify(""), (error) => notify(error.message));
    await listSaved(skip);
    settle();
  };
  const outcome = outcomeClass({ seat: match.people[0], people: match.people }, match.winner);
  return h("li", {}, h("div", {}, h("b", { class: outcome }, match.result), ` ${players}`, h("small", { class: "soft" }, facts)), offer());
}
