// Who changed what: of everything, and of one thing on its own page.
import { refreshSoon } from "../../parts/acting.js";
import { filled, path } from "../../parts/api.js";
import { hasRole } from "../../parts/caller.js";
import { h } from "../../parts/dom.js";
import { field } from "../../parts/forms.js";
import { filterBox, filterSelect, filterTime, pagedList, param } from "../../parts/lists.js";
import { empty, heading, href, listCard } from "../../parts/widgets.js";
import { entryRow } from "./entry.js";
import { KINDS } from "./kinds.js";

const FILTERS = ["kind", "name", "actor", "after", "before"];

export const historyHref = (filter) => `${href("history")}?${new URLSearchParams(filter)}`;

const entries = (options) =>
  pagedList({ url: path("history"), things: "entries", keyOf: (entry) => entry.entry_id, ...options });

/** It is read only while it is unfolded, since a view refreshes every few seconds. */
export function historyCard(kind, name) {
  const list = entries({
    name: "history",
    filters: () => ({ kind, name }),
    draw: (entry) => entryRow(entry, false),
    whenEmpty: () => h("p.row.muted", {}, "No change is recorded."),
  });
  const attributes = { open: Boolean(param("historypage")), ontoggle: () => fold.open && refreshSoon() };
  const fold = h("details.changes", attributes, h("summary", {}, "History"), list.element);
  return { element: listCard(null, fold), refresh: () => fold.open && list.refresh() };
}

export function historyView() {
  const filters = () => filled(Object.fromEntries(FILTERS.map((name) => [name, param(name)])));
  const list = entries({
    filters,
    draw: (entry) => entryRow(entry, true),
    whenEmpty: () =>
      Object.keys(filters()).length
        ? empty("No such changes", "A name must be whole, and in its letter case.")
        : empty("No changes yet", "Edits, deletions, pauses and answers show here."),
  });
  const kinds = Object.entries(KINDS)
    .filter(([kind]) => kind !== "key" || hasRole("admin"))
    .map(([kind, { thing }]) => [kind, `Only ${thing}s`]);
  const controls = h(
    "div.fields",
    {},
    field("Kind", filterSelect("kind", "Kind", [["", "Everything"], ...kinds])),
    field("Name", filterBox("name")),
    field("Changed by", filterBox("actor")),
    field("From", filterTime("after")),
    field("Before", filterTime("before")),
  );
  const top = heading("History", "Who changed what, newest first. What was deleted can be restored from here.");
  const element = h("div", {}, top, listCard(null, h("div.filters", {}, controls), list.element));
  return { element, refresh: list.refresh };
}
