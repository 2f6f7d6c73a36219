// What the form would do if it were saved now, from the server's own evaluator.
import { get, path, post } from "../../parts/api.js";
import { reaches } from "../../parts/caller.js";
import { fill, h } from "../../parts/dom.js";
import { absolute, counted, inBothZones, now, withLocalTimes } from "../../parts/words.js";
import { monthFold } from "./month.js";
import { KINDS } from "./presets.js";
import { LABELS } from "./wording.js";

const TYPING_PAUSE_MS = 150;
const RECHECK_MS = 4000;

/** `runsLeft` is what the run limit still allows, or null if there is no limit. */
function previewOf({ next_fire_times: times, description, timezone }, warnings, runsLeft) {
  const [next, ...later] = times.slice(0, runsLeft ?? undefined);
  const none = runsLeft === 0 ? "none, as it has reached its run limit" : "only when it is triggered";
  const then = later.length > 0 && `. Then ${later.map((time) => absolute(time, timezone)).join(" and ")}.`;
  return [
    h("strong", {}, `Next: ${next ? inBothZones(next, timezone) : none}`),
    h("p", {}, withLocalTimes(description, timezone), then),
    next && runsLeft !== null && h("p", {}, `Its run limit allows ${counted(runsLeft, "more run")}.`),
    warnings.map((text) => h("p.warning", {}, withLocalTimes(text, timezone))),
  ];
}

/** Text that changes when the timing's calendar does. A key that may only use the calendar goes by the times. */
async function calendarState(timing) {
  if (!timing.calendar) return undefined;
  const asking = reaches(timing.calendar) ? get(path("calendars", timing.calendar)) : post(path("preview"), timing);
  return asking.then(JSON.stringify, (error) => error.code);
}

/**
 * `dryRun()` rehearses the save, for its warnings and its run limit. `onFault(field)` hears which timing field is
 * invalid, or null.
 */
export function timingPreview({ timing, kind, zone, dryRun, onFault }) {
  const element = h("div.preview", { role: "status" });
  const month = monthFold();
  let asked = 0;
  let timer;
  let seenCalendar;

  async function show() {
    const [mine, asking] = [++asked, timing()];
    const [answer, rehearsed] = await Promise.all([
      post(path("preview"), { ...asking, count: 3 }).catch((error) => error),
      dryRun().catch(() => null), // A fault in another field shows at that field, on saving.
    ]);
    if (mine !== asked) return;
    const isInvalid = ["INVALID_SCHEDULE", "CALENDAR_NOT_FOUND"].includes(answer.code);
    const blamed = isInvalid ? (answer.field ?? kind()).split("[")[0] : null;
    // The server blames "cron" when no timing is given, but the form may be showing another kind.
    const field = KINDS.includes(blamed) ? kind() : blamed;
    const runsLeft = rehearsed?.runs_left ?? null;
    onFault(field);
    month.show(answer instanceof Error ? undefined : asking, answer.timezone, runsLeft);
    element.classList.toggle("wrong", answer instanceof Error);
    if (isInvalid) fill(element, `${LABELS[field] ?? "When"}: ${withLocalTimes(answer.message, zone())}`);
    else if (answer instanceof Error) fill(element, "The next times cannot be shown just now.");
    else fill(element, previewOf(answer, (rehearsed ?? answer).warnings, runsLeft));
    if (isInvalid) showAgainAt(Infinity);
    else showAgainAt(answer instanceof Error ? 0 : Date.parse(answer.next_fire_times[0]));
  }

  // Or sooner, if the calendar changes. Not one long timer, which stands still while a laptop sleeps and would
  // outlive the form.
  function showAgainAt(time) {
    async function check() {
      if (document.hidden) return showAgainAt(time);
      const [mine, calendar] = [asked, await calendarState(timing())];
      if (mine !== asked) return;
      const isStale = now() >= time || calendar !== seenCalendar;
      seenCalendar = calendar;
      return isStale ? show() : showAgainAt(time);
    }
    timer = setTimeout(() => element.isConnected && check(), RECHECK_MS);
  }

  function showSoon() {
    asked += 1;
    clearTimeout(timer);
    timer = setTimeout(show, TYPING_PAUSE_MS);
  }

  show();
  return { element, month: month.element, showSoon };
}
