// One calendar: its settings, its closed days by month, its schedules, and its history.
import { action } from "../../parts/acting.js";
import { get, path, send } from "../../parts/api.js";
import { canWrite } from "../../parts/caller.js";
import { confirmed } from "../../parts/dialogs.js";
import { h, toast } from "../../parts/dom.js";
import { pagedList } from "../../parts/lists.js";
import { live } from "../../parts/refreshing.js";
import { card, empty, facts, heading, href, link, listCard } from "../../parts/widgets.js";
import { inBothZones, withLocalTimes } from "../../parts/words.js";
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
  const edit = canWrite() && h("a.button", { href: href("calendars", name, "edit") }, "Edit");
  const settings = facts([
    ["Weekend", (some(inUse) || "None") + (!weekend && holidays.length ? ", as in the holidays' country" : "")],
    ["Holidays", some(holidays) || "None"],
    ["Also closed", some(closed)],
    ["Open anyway", some(open)],
  ]);
  return h("div", {}, heading(name, description, edit, deleteButton(name)), card(null, settings));
}

function scheduleRow({ schedule_id: id, timing_description: timing, timezone, paused, next_fire_at: next }) {
  const when = paused ? "Disabled" : next ? `Next: ${inBothZones(next, timezone)}` : "No time is coming up";
  const title = h("div.title", {}, link("schedules", id));
  const about = [withLocalTimes(timing ?? "", timezone), when].map((text) => h("p.muted", {}, text));
  return h("li.row", {}, h("div.main", {}, title, about));
}

export function detailView(name) {
  const [top, show] = live(draw);
  const month = monthView({ read: async (each) => ({ closed: await closedIn(name, each) }) });
  const changes = historyCard("calendar", name);
  const schedules = pagedList({
    url: path("schedules"),
    filters: () => ({ calendar: name }),
    things: "schedules",
    name: "schedules-",
    keyOf: (schedule) => schedule.schedule_id,
    draw: scheduleRow,
    whenEmpty: () => empty("No schedule uses it", 'Choose it in a schedule, under "Holidays and business days".'),
  });
  let asked = 0;

  async function refresh() {
    const mine = ++asked;
    const parts = [month.show(), schedules.refresh(), changes.refresh()];
    const [calendar] = await Promise.all([get(path("calendars", name)), ...parts]);
    if (mine === asked) show(calendar);
  }

  const columns = h(
    "div.columns",
    {},
    h("div", {}, card("Closed days", month.element)),
    h("div", {}, listCard("Schedules", schedules.element)),
  );
  return { element: h("div", {}, top, columns, changes.element), refresh };
}
