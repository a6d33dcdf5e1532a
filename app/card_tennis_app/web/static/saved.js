// The list of saved matches, a page at a time.

import { api, matchPath } from "./api.js";
import { $, button, fill, h, keepInHistory, localTime, outcomeClass, say } from "./common.js";
import { notify, settle } from "./feedback.js";

/** The browser's history keeps the page, so that Back returns to it. */
export async function listSaved(skip = history.state?.skip ?? 0) {
  const { matches, damaged, total, pageSize } = await api("matches", { query: { skip } });
  if (skip >= total && skip > 0) return listSaved(Math.max(skip - pageSize, 0)); // its last match has been removed
  keepInHistory({ skip });
  const turnTo = (place) => async () => {
    await listSaved(place);
    settle();
    $("#saved h2").focus();
  };
  fill($("#saved ul"), matches.map(item), damaged.map(({ id, words, newer }) => h("li", {}, h("div", { class: newer ? "soft" : "lost" }, words), controls(id))));
  fill($("#pages"), total > pageSize ? [
    button(say("Newer"), turnTo(Math.max(skip - pageSize, 0)), { disabled: skip === 0 }),
    h("span", { class: "soft" }, say("{} to {} of {}", skip + 1, Math.min(skip + pageSize, total), total)),
    button(say("Older"), turnTo(skip + pageSize), { disabled: skip + pageSize >= total }),
  ] : []);
  $("#saved").hidden = !total;
}

function item(match) {
  const players = match.friend ?? (match.people.length === 1 ? match.titles[1 - match.people[0]] : match.titles.join(" – "));
  const turn = match.remote && match.mover !== null && (match.mover ? say("their turn") : say("your turn"));
  const facts = [turn, match.rules, say("points: {}", match.points), localTime(match.started)].filter(Boolean).join(" · ");
  const outcome = outcomeClass({ ...match, seat: match.people[0] }, match.winner);
  const link = h("a", { href: `#${encodeURIComponent(match.id)}` }, match.winner === null ? say("Resume") : say("Review"));
  return h("li", {}, h("div", {}, h("b", { class: outcome }, match.result), ` ${players}`), controls(match.id, link), h("small", { class: "soft" }, facts));
}

function controls(id, link = null) {
  const element = h("div", { class: "controls" });
  const offer = () => fill(element, link, button("✕", confirm, { class: "quiet", "aria-label": say("Remove"), title: say("Remove") }));
  const confirm = () => {
    settle();
    fill(element, button(say("Remove for good"), remove, { class: "danger" }), button(say("Keep"), offer)).lastChild.focus();
  };
  const remove = async () => {
    element.inert = true;
    settle();
    const failure = await api(matchPath(id), { method: "DELETE" }).then(() => null, (error) => error);
    notify(failure && failure.status !== 404 ? failure.message : ""); // one that has gone already is no failure
    await listSaved().finally(() => (element.inert = false));
    settle();
  };
  return offer();
}
