// One month at a time, with its closed days, and a schedule's times if it has some.
import { get, path } from "../../parts/api.js";
import { addDays, addMonths, dateInWords, datesOf, today, weekdayOf } from "../../parts/days.js";
import { fill, h } from "../../parts/dom.js";

const A_MONDAY = "2024-01-01";
const TIMES_IN_A_DAY = 2;

export const weekdayName = (place, weekday = "long") => dateInWords(addDays(A_MONDAY, place), { weekday });
const monthName = (month) => dateInWords(`${month}-01`, { month: "long", year: "numeric" });
// The API's reasons for a day that is no holiday.
const [WEEKEND, CLOSED] = ["Weekend", "Closed"];

/** The reason for each closed date. */
export async function closedIn(calendar, month) {
  const dates = datesOf(month);
  const { closed } = await get(path("calendars", calendar, "days"), { from: dates[0], to: dates.at(-1) });
  return new Map(closed.map(({ date, reason }) => [date, reason]));
}

function cell(date, isToday, reason, { times = [], hasMore } = {}) {
  const more = times.length - TIMES_IN_A_DAY;
  return h(
    reason ? "td.closed" : "td",
    { "data-date": date, "aria-current": isToday && "date" },
    h("span.number", {}, Number(date.slice(8))),
    reason && h("span.reason", {}, h("span.unseen", {}, reason === CLOSED ? " " : " Closed: "), reason),
    times
      .slice(0, TIMES_IN_A_DAY)
      .map(({ clock, from }) => h("span.time", {}, ` ${clock}`, from && h("em", {}, " moved"))),
    more > 0 && h("span.further", {}, hasMore ? " and more" : ` +${more}`),
  );
}

function table(month, closed, days, present) {
  const dates = datesOf(month);
  const cells = [
    ...Array.from({ length: weekdayOf(dates[0]) }, () => h("td")),
    ...dates.map((date) => cell(date, date === present, closed.get(date), days.get(date))),
  ];
  while (cells.length % 7) cells.push(h("td"));
  const heads = Array.from({ length: 7 }, (_, place) =>
    h("th", { scope: "col", abbr: weekdayName(place) }, weekdayName(place, "short")),
  );
  const weeks = Array.from({ length: cells.length / 7 }, (_, week) => h("tr", {}, cells.slice(week * 7, week * 7 + 7)));
  return h("table", { "aria-label": monthName(month) }, h("thead", {}, h("tr", {}, heads)), h("tbody", {}, weeks));
}

/** What a cell has no room for. A phone's cells have none for reasons. */
function notes(closed, days) {
  const holidays = [...closed]
    .filter(([, reason]) => reason !== WEEKEND)
    .map(([date, reason]) =>
      h("li.on-a-phone", {}, `${dateInWords(date)} is closed${reason === CLOSED ? "" : `: ${reason}`}`),
    );
  const moves = [...days].flatMap(([date, { times }]) => {
    const said = times
      .filter(({ from }) => from)
      .map(
        ({ from, reason }) => `Moved from ${dateInWords(from)} to ${dateInWords(date)}${reason ? `: ${reason}` : ""}`,
      );
    return [...new Set(said)].map((text) => h("li", {}, text));
  });
  return h("ul", {}, moves, holidays);
}

/**
 * `read(month)` resolves with `{closed, days, note}`, each optional. `days` gives a date's `{times, hasMore}`, and a time
 * is `{clock, from, reason}`. `read` is also given a function that says whether its answer is still wanted.
 */
export function monthView({ read, zone = () => undefined, hasPast = true }) {
  let [ahead, asked, drawn] = [0, 0, null];
  const [title, body] = [h("strong", { "aria-live": "polite" }), h("div")];
  const turner = (label, sign, months) => {
    const onclick = () => {
      if (hasPast || ahead + months >= 0) ahead += months;
      show();
    };
    return h("button", { type: "button", "aria-label": label, "data-repeats": true, onclick }, sign);
  };
  const [previous, next] = [turner("Previous month", "‹", -1), turner("Next month", "›", 1)];

  async function show() {
    const [mine, month] = [++asked, addMonths(today(zone()).slice(0, 7), ahead)];
    previous.ariaDisabled = hasPast || ahead ? null : "true";
    const found = await read(month, () => mine === asked).catch((error) => ({ error }));
    if (mine !== asked) return;
    const { closed = new Map(), days = new Map(), note, error } = found;
    // An unchanged month is left alone, so that a screen reader keeps its place in it.
    const state = JSON.stringify([month, today(zone()), [...closed], [...days], note, error?.message]);
    if (state === drawn) return;
    drawn = state;
    if (title.textContent !== monthName(month)) title.textContent = monthName(month);
    if (error) fill(body, h("p.warning", {}, `This month cannot be shown. ${error.message}`));
    else fill(body, table(month, closed, days, today(zone())), notes(closed, days), note && h("p.hint", {}, note));
  }

  return { element: h("div.month", {}, h("div.turners", {}, previous, title, next), body), show };
}
