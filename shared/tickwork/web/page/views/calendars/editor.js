// Creating and editing a calendar.
import { get, path, send, versionOf } from "../../parts/api.js";
import { fill, h, toast } from "../../parts/dom.js";
import {
  NAME_HINT,
  field,
  form,
  input,
  markSaved,
  nameIn,
  saveNew,
  saveOver,
  submit,
  textarea,
} from "../../parts/forms.js";
import { formView, href, link } from "../../parts/widgets.js";
import { absolute } from "../../parts/words.js";
import { holidaysField } from "./holidays.js";
import { weekdayName } from "./month.js";

const TYPING_PAUSE_MS = 400;
const WEEKDAYS = ["MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN"];
const USUAL_WEEKEND = ["SAT", "SUN"];
const AUTOMATIC = "As in the holidays' country";
const MOVES_IN_TOAST = 3;
const HINTS = {
  closed: "One date, or first/last, on each line.",
  open: "Dates that are open even on a weekend or a holiday.",
};

const listIn = (control) => control.value.split(/[\s,]+/).filter(Boolean);
const rehearse = (name, settings) => send("PUT", `${path("calendars", name)}?dry_run=true`, settings);
const warningsOf = ({ warnings = [] }) => warnings.map((text) => h("p.warning", {}, text));

function moveOf({ schedule_id: id, from, to, runs_at_once: atOnce }) {
  const time = (at) => (at ? absolute(at) : "none");
  const late = atOnce && h("strong", {}, " That has passed, so it runs at once.");
  return h("li", {}, link("schedules", id), `: from ${time(from)} to ${time(to)}.`, late);
}

function movesOf({ moved_schedules: moved = [], more_may_move: more }, most = Infinity) {
  const others = (more || moved.length > most) && h("p", {}, "Other schedules may move too.");
  const items = moved.slice(0, most).map(moveOf);
  const list = items.length > 0 && [h("p", {}, "Next times that change:"), h("ul", {}, items)];
  return (list || others) && h("div.moves", {}, list, others);
}

function controlsFor(start, warnings) {
  const automatic = input("automatic_weekend", { type: "checkbox", checked: !start.weekend });
  const boxes = WEEKDAYS.map((value) => input("weekend", { type: "checkbox", value }));
  const tick = (days) => boxes.forEach((box) => (box.checked = days.includes(box.value)));
  tick(start.weekend_in_use ?? USUAL_WEEKEND);
  for (const box of boxes) box.addEventListener("input", () => (automatic.checked = false));
  const ticks = boxes.map((box, place) => h("label.tick", {}, box, weekdayName(place)));
  const dates = (name, placeholder) => textarea(name, start[name]?.join("\n"), { rows: 3, class: "code", placeholder });
  const holidays = holidaysField(start.holidays);
  const [closed, open] = [dates("closed", "2027-12-29/2027-12-31"), dates("open", "2027-11-27")];
  const description = textarea("description", start.description, { rows: 2, spellcheck: "true" });

  const ticked = () => boxes.filter((box) => box.checked).map((box) => box.value);
  const read = () => ({
    weekend: automatic.checked ? null : ticked(),
    holidays: holidays.read(),
    closed: listIn(closed),
    open: listIn(open),
    description: description.value.trim() ? description.value : null,
  });

  const elements = [
    holidays.element,
    h("fieldset.weekend", {}, h("legend", {}, "Weekend"), h("label.tick.automatic", {}, automatic, AUTOMATIC), ticks),
    h("div.fields", {}, field("Also closed", closed, HINTS.closed), field("Open anyway", open, HINTS.open)),
    field("Description", description),
    warnings,
  ];
  return { elements, read, showWeekend: (days) => automatic.checked && days && tick(days) };
}

/** `save(settings)` resolves with the saved calendar, or with null if nothing was saved. */
function editor({ start, name, save, above, buttons, onSaved }) {
  const warnings = h("div", { role: "status" });
  const controls = controlsFor(start, warnings);
  let [asked, timer] = [0];

  async function warn() {
    const mine = ++asked;
    // A fault shows at its field, on saving.
    const rehearsed = await (async () => rehearse(name(), controls.read()))().catch(() => ({}));
    if (mine !== asked) return;
    controls.showWeekend(rehearsed.weekend_in_use);
    fill(warnings, warningsOf(rehearsed), movesOf(rehearsed));
  }

  async function work() {
    const saved = await save(controls.read());
    if (!saved) return false;
    markSaved(element);
    toast(h("strong", {}, `Saved ${saved.name}`), warningsOf(saved), movesOf(saved, MOVES_IN_TOAST));
    if (element.isConnected) onSaved(saved.name);
  }

  const element = form("calendar", work, above, controls.elements, h("div.actions", {}, buttons));
  element.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => element.isConnected && warn(), TYPING_PAUSE_MS);
  });
  if (start.name) warn();
  return element;
}

export function newCalendarForm(onSaved, cancel) {
  const control = input("name", { placeholder: "office", maxlength: 100 });
  const name = () => nameIn(control, "calendar");

  const save = (settings) =>
    saveNew(path("calendars", name()), settings, `There is a calendar named "${name()}" already. Choose another name.`);

  const above = field("Name", control, NAME_HINT);
  return editor({ start: {}, name, save, above, buttons: [submit("Create calendar"), cancel], onSaved });
}

const goTo = (name) => (location.hash = href("calendars", name));
const cancelLink = (...parts) => h("a.button.quiet", { href: href("calendars", ...parts) }, "Cancel");

export const newView = () =>
  formView("New calendar", "The days on which its schedules do not run.", newCalendarForm(goTo, cancelLink()));

export async function editView(name) {
  const url = path("calendars", name);
  const start = await get(url);
  const save = (settings) => saveOver("PUT", url, settings, versionOf(start));

  const content = editor({ start, name: () => name, save, buttons: [submit("Save"), cancelLink(name)], onSaved: goTo });
  return formView(`Edit ${name}`, "A change applies to the coming times of every schedule that uses it.", content);
}
