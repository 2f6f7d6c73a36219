// One entry of the history, and restoring the version that it replaced.
import { action } from "../../parts/acting.js";
import { path, post } from "../../parts/api.js";
import { confirmed, dialog } from "../../parts/dialogs.js";
import { h, toast } from "../../parts/dom.js";
import { json, link } from "../../parts/widgets.js";
import { absolute, withLocalTimes } from "../../parts/words.js";
import { diff } from "./diff.js";

/** By the API's name. `section` has a page for each one, and `actions` are its own words for some. */
export const KINDS = {
  schedule: {
    thing: "schedule",
    section: "schedules",
    actions: { paused: "Disabled", resumed: "Enabled" },
    caveat: "One that has been deleted comes back disabled, without its own memory or its webhook.",
  },
  workflow: {
    thing: "flow",
    section: "flows",
    caveat: "Runs that exist keep the steps that they began with. A deleted flow comes back without its memory.",
  },
  queue: { thing: "queue", section: "queues" },
  calendar: { thing: "calendar", section: "calendars", caveat: "The coming times of its schedules follow it." },
  execution: { thing: "run", section: "runs" },
  key: { thing: "key", actions: { deleted: "Revoked" } },
};

const kindOf = ({ kind }) => KINDS[kind] ?? { thing: kind };

function whatHappened(entry) {
  const words = entry.action.replace("hook", "webhook").replace("_", " ");
  return kindOf(entry).actions?.[entry.action] ?? words[0].toUpperCase() + words.slice(1);
}

const named = (entry) => (kindOf(entry).section ? link(kindOf(entry).section, entry.name) : entry.name);
const changeOf = (entry) => (entry.action === "deleted" ? "deletion" : "edit");

async function restore(entry) {
  const { thing, caveat } = kindOf(entry);
  const consequence = [
    `The whole ${thing} goes back to how it was just before the ${changeOf(entry)} by ${entry.actor} on `,
    `${absolute(entry.at)}, so later edits are undone too. `,
    caveat,
    json(entry.before),
  ];
  if (!(await confirmed(`Restore ${entry.name}?`, consequence, "Restore", "Not now"))) return;
  const { warnings } = await post(path("history", entry.entry_id, "rollback"));
  toast("Restored ", named(entry));
  if (!warnings.length) return;
  dialog(`Restored ${entry.name}`, (close) => [
    warnings.map((text) => h("p.warning", {}, withLocalTimes(text))),
    h("div.actions", {}, h("button", { onclick: () => close(), autofocus: true }, "Close")),
  ]);
}

const fold = (title, definition) => h("details", {}, h("summary", {}, title), json(definition));

function earlierVersion(entry) {
  const button = entry.kind !== "key" && action("Restore this version", () => restore(entry));
  return h("div.earlier", {}, fold(`The version before this ${changeOf(entry)}`, entry.before), button);
}

/** `isNamed` is for a list that has the entries of many things. */
export function entryRow(entry, isNamed) {
  const { actor, at, before, after, note, reason } = entry;
  return h(
    "li.row.entry",
    {},
    h(
      "div.main",
      {},
      isNamed && h("div.title", {}, named(entry), h("span.chip", {}, kindOf(entry).thing)),
      h("p", {}, h("strong", {}, whatHappened(entry)), ` by ${actor}`, h("span.muted", {}, ` · ${absolute(at)}`)),
      note && h("p.muted", {}, reason === "rollback" ? "An earlier version was restored" : note),
      before && after && diff(before, after),
      before ? earlierVersion(entry) : after && fold("As it was created", after),
    ),
  );
}
