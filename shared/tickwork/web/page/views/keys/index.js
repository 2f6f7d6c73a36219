// An admin's list of keys.
import { action } from "../../parts/acting.js";
import { path, send, session } from "../../parts/api.js";
import { confirmed } from "../../parts/dialogs.js";
import { h, toast } from "../../parts/dom.js";
import { pagedList } from "../../parts/lists.js";
import { card, empty, heading, listCard } from "../../parts/widgets.js";
import { absolute, ago, now } from "../../parts/words.js";
import { historyHref } from "../history/index.js";
import { SCRIPTS, keyForm } from "./form.js";

async function revoke(name) {
  const own = name === session.caller.name ? " You are signed in with it, and will be signed out." : "";
  const consequence = `Its token stops working within 10 seconds. This cannot be undone.${own}`;
  if (!(await confirmed(`Revoke ${name}?`, consequence, "Revoke"))) return;
  await send("DELETE", path("keys", name)).catch((error) => {
    if (error.code !== "NOT_FOUND") throw error; // It is gone, as after a press whose reply was lost.
  });
  toast(`Revoked ${name}`);
}

const expiry = (at) => at && ` · ${Date.parse(at) <= now() ? "expired" : "expires"} ${absolute(at)}`;

const keyRow = ({ name, role, prefixes, grants, created_at, expires_at }) =>
  h(
    "li.row",
    { "data-id": name },
    h(
      "div.main",
      {},
      h("div.title", {}, name, h("span.chip", {}, role)),
      h("p", {}, prefixes.length ? `Reaches names that start with ${prefixes.join(", ")}` : "Reaches everything"),
      grants.length > 0 && h("p", {}, `Granted ${grants.join(", ")}`),
      grants.includes("scripts") && h("p.warning", {}, SCRIPTS),
      h("p.muted", {}, "Created ", ago(created_at), expiry(expires_at)),
    ),
    h(
      "div.actions",
      {},
      h("a.button.quiet", { href: historyHref({ actor: name }) }, "Its changes"),
      action("Revoke", () => revoke(name)),
    ),
  );

export function keysView() {
  const list = pagedList({
    url: path("keys"),
    things: "keys",
    keyOf: (key) => key.name,
    draw: keyRow,
    whenEmpty: () => empty("No keys yet", "Give each team and each program a key of its own."),
  });
  const top = heading("Keys", "Who may call Tickwork, besides the tokens in its settings.");
  const element = h("div", {}, top, card("New key", keyForm()), listCard("Existing keys", list.element));
  return { element, refresh: list.refresh };
}
