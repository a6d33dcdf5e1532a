// A match on two screens: the invitation, the other's shots, and the rematch.

import { api, matchPath } from "./api.js";
import { $, button, fill, h, say } from "./common.js";
import { notify } from "./feedback.js";
import { patiently } from "./recovery.js";

const SILENCE = 30_000; // milliseconds: the server answers well within it, so after that the connection is dead

/** The match, once it has changed. */
export async function waitForNews({ id, stamp }, signal) {
  // After a failure it asks for the match as it is, to learn at once that the server is back.
  const ask = (failed) => api(matchPath(id, failed ? "" : "/news"), { query: { stamp }, patience: SILENCE, signal, quiet: true });
  for (;;) {
    const news = await patiently(ask);
    if (news.stamp !== stamp) return news;
  }
}

/** It comes first until the friend is there, and then stays within reach, in case they lose the link. */
export async function showInvitation(match) {
  const panel = $("#invite");
  const awaited = !match.joined && match.turn < 2;
  if (panel.hidden || awaited !== panel.classList.contains("awaited")) panel.open = awaited;
  panel.classList.toggle("awaited", awaited);
  if (!panel.hidden) return;

  try {
    await drawInvitation(match);
  } catch {
    return; // the next turn asks again
  }
  panel.hidden = false;
  if (awaited) panel.scrollIntoView({ block: "nearest" });
}

async function drawInvitation(match, query = {}) {
  const found = await api(matchPath(match.id, "/invitation"), { query });
  const onchange = (event) => drawInvitation(match, { address: event.target.value }).then(() => $("#invite select").focus());
  const networks = found.networks.map(({ address, interface: name }) =>
    h("option", { value: address, selected: address === found.address }, `${name}, ${address}`));
  const link = h("input", { readonly: true, value: found.link, "aria-label": say("Your friend's link") });
  const copy = button(say("Copy"), () => {
    link.select();
    if (document.execCommand("copy")) fill(copy, say("Copied")); // plain HTTP has no navigator.clipboard
  });
  fill($("#invite div"),
    h("p", { class: "soft" }, found.code
      ? say("They scan the code, or open the link, on this network. It opens their seat and nothing else.")
      : say("This link opens on this computer only. For another device, start the server with --lan.")),
    found.code && h("img", { src: found.code, alt: say("The link as a QR code") }),
    h("p", { class: "controls" }, link, copy),
    networks.length > 1 && h("label", { class: "controls soft" }, say("Network"), h("select", { onchange }, networks)));
}

/** The button that starts a rematch, or joins it once the friend has. */
export function rematchButton(match) {
  const onclick = async () => (location.hash = encodeURIComponent((await api(matchPath(match.id, "/rematch"), { method: "POST" })).id));
  const element = button(match.rematch ? say("Join the rematch") : say("Rematch"), onclick, { id: "rematch", class: "primary" });
  if (!match.rematch) tellOfRematch(match, element).catch(() => {}); // the button will say what is wrong
  return element;
}

async function tellOfRematch(match, element) {
  while (!match.rematch) match = await waitForNews(match);
  fill(element, say("Join the rematch"));
  const link = h("a", { href: `#${encodeURIComponent(match.rematch)}` }, say("Join the rematch"));
  notify(say("{} offers a rematch.", match.names[1 - match.seat]), link);
}
