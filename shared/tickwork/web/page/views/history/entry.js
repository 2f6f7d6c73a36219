// One entry of the history.
import { action } from "../../parts/acting.js";
import { h } from "../../parts/dom.js";
import { json } from "../../parts/widgets.js";
import { absolute, pauseNote } from "../../parts/words.js";
import { diff } from "./diff.js";
import { kindOf, named } from "./kinds.js";
import { restore } from "./restore.js";

/** The actions whose names in the API do not read as they are. */
const ACTIONS = {
  hook_created: "Webhook created",
  hook_rotated: "Webhook rotated",
  hook_edited: "Webhook edited",
  hook_deleted: "Webhook deleted",
  memory_set: "Memory set",
  item_forgotten: "Item forgotten",
  item_skipped: "Item skipped",
  missed_dismissed: "Missed times dismissed",
  block_dismissed: "Block dismissed",
  deliveries_dismissed: "Refused deliveries dismissed",
};

function whatHappened(entry) {
  const { action: name } = entry;
  return kindOf(entry).actions?.[name] ?? ACTIONS[name] ?? name[0].toUpperCase() + name.slice(1);
}

const changeOf = (entry) => (entry.action === "deleted" ? "deletion" : "edit");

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
      note && h("p.muted", {}, reason === "rollback" ? "An earlier version was restored" : pauseNote(note)),
      before && after && diff(before, after),
      before ? earlierVersion(entry) : after && fold("As it was created", after),
    ),
  );
}
