// One calendar: its settings, its closed days by month, and its history.
import { action } from "../../parts/acting.js";
import { get, path, send } from "../../parts/api.js";
import { canWrite } from "../../parts/caller.js";
import { confirmed } from "../../parts/dialogs.js";
import { h, toast } from "../../parts/dom.js";
import { live } from "../../parts/refreshing.js";
import { card, facts, heading, href } from "../../parts/widgets.js";
import { historyCard } from "../history/index.js";
import { closedIn, monthView } from "./month.js";

const LISTED = 20;

const some = (items) =>
  items.slice(0, LISTED).join(", ") + (items.length > LISTED ? ` and ${items.length - LISTED} more` : "");

export function deleteButton(name) {
  async function remove() {
    const address = location.hash;
    if (!(await confirmed(`Delete the calendar ${name}?`, "It can be restored under History.", "Delete"))) return;
    await send("DELETE", path("calendars", name)).catch((error) => {
      if (error.code !== "CALENDAR_NOT_FOUND") throw error; // It is gone, as after a delete whose reply was lost.
    });
    toast(`Deleted ${name}`);
    if (location.hash === address) location.replace(href("calendars"));
  }
  return action("Delete", remove, { class: "quiet" });
}

function draw({ name, description, weekend, weekend_in_use: inUse, holidays, closed, open }) {
  const edit = canWrite() && h("a.button.quiet", { href: href("calendars", name, "edit") }, "Edit");
  const settings = facts([
    ["Weekend", (some(inUse) || "None") + (!weekend && holidays.length ? ", as in the holidays' country" : "")],
    ["Holidays", some(holidays) || "None"],
    ["Also closed", some(closed)],
    ["Open anyway", some(open)],
  ]);
  return h("div", {}, heading(name, description, edit, deleteButton(name)), card(null, settings));
}

export function detailView(name) {
  const [top, show] = live(draw);
  const month = monthView({ read: async (each) => ({ closed: await closedIn(name, each) }) });
  const changes = historyCard("calendar", name);
  let asked = 0;

  async function refresh() {
    const mine = ++asked;
    const [calendar] = await Promise.all([get(path("calendars", name)), month.show(), changes.refresh()]);
    if (mine === asked) show(calendar);
  }

  return { element: h("div", {}, top, card("Closed days", month.element), changes.element), refresh };
}
