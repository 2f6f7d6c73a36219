// The preview's month: the times that the form would give, on the days of its calendar.
import { path, post } from "../../parts/api.js";
import { reaches } from "../../parts/caller.js";
import { addDays, eveOf, wallTime } from "../../parts/days.js";
import { h } from "../../parts/dom.js";
import { now } from "../../parts/words.js";
import { closedIn, monthView } from "../calendars/month.js";

// The first request is small, since 100 times of a yearly rule would need a century of holidays.
const [FEW, MOST] = [6, 100];

async function timesAfter(timing, zone, after, count) {
  const body = { ...timing, after: new Date(after).toISOString(), count };
  const { next_fire_times: times = [], moved = [] } = await post(path("preview"), body).catch((error) => {
    if (error.code !== "INVALID_SCHEDULE") throw error;
    return {}; // The timing is valid, as the preview has found, so it has ended by then.
  });
  return times.map((time) => {
    const [date, clock] = wallTime(time, zone).slice(0, 16).split("T");
    const { from, reason } = moved.find((each) => each.time === time) ?? {};
    return { date, clock, from, reason };
  });
}

/** Each request begins at the day that the one before it left unfinished, or after a day that filled one by itself. */
async function daysIn(month, timing, zone, isWanted) {
  const days = new Map();
  let [first, count] = [`${month}-01`, FEW];
  while (first.startsWith(month) && isWanted()) {
    const times = await timesAfter(timing, zone, Math.max(eveOf(first, zone), now()), count);
    const last = times.length === count && times.at(-1).date;
    for (const date of new Set(times.map((time) => time.date).filter((each) => each.startsWith(month))))
      days.set(date, { times: times.filter((time) => time.date === date), hasMore: date === last });
    if (!last) break;
    [first, count] = [count === MOST && last === times[0].date ? addDays(last, 1) : last, MOST];
  }
  return days;
}

/** The timing, ended at the last time that the run limit allows. One request cannot count further than `MOST`. */
async function withinLimit(timing, runsLeft) {
  if (!runsLeft || runsLeft > MOST) return timing;
  const { next_fire_times: times } = await post(path("preview"), { ...timing, count: runsLeft });
  return { ...timing, end_at: times.at(-1) ?? timing.end_at };
}

/** `show(timing, zone, runsLeft)` takes a valid timing, or nothing. It is read only while it is unfolded. */
export function monthFold() {
  let [timing, zone, runsLeft] = [];

  async function read(month, isWanted) {
    if (!wallTime(now(), zone)) throw new Error(`This browser does not know the zone ${zone}.`);
    const isHidden = timing.calendar && !reaches(timing.calendar);
    const [days, closed] = await Promise.all([
      runsLeft === 0 ? new Map() : withinLimit(timing, runsLeft).then((each) => daysIn(month, each, zone, isWanted)),
      timing.calendar && !isHidden ? closedIn(timing.calendar, month) : undefined,
    ]);
    const note = [
      days.size ? `Coming times, in ${zone}.` : "No time is to come in this month.",
      runsLeft > MOST && `Only the next ${runsLeft} of its times will run, because of its run limit.`,
      closed && "Shaded days are closed.",
      isHidden && "Your key may use this calendar, but not see its closed days.",
    ];
    return { days, closed, note: note.filter(Boolean).join(" ") };
  }

  const view = monthView({ read, zone: () => zone, hasPast: false });
  const draw = () => element.open && timing && view.show();
  const element = h("details", { ontoggle: draw }, h("summary", {}, "Month view"), view.element);

  function show(...latest) {
    if (latest[0]?.calendar && !timing?.calendar) element.open = true;
    [timing, zone, runsLeft] = latest;
    view.element.hidden = !timing;
    draw();
  }

  return { element, show };
}
