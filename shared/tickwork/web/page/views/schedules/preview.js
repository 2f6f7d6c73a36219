// What the form would do if it were saved now, from the server's own evaluator.
import { path, post } from "../../parts/api.js";
import { fill, h } from "../../parts/dom.js";
import { absolute, inBothZones, now, withLocalTimes } from "../../parts/words.js";
import { monthFold } from "./month.js";
import { LABELS } from "./wording.js";

const TYPING_PAUSE_MS = 150;
const RECHECK_MS = 4000;

function previewOf({ next_fire_times: [next, ...later], description, timezone }, warnings) {
  const then = later.length > 0 && `. Then ${later.map((time) => absolute(time, timezone)).join(" and ")}.`;
  return [
    h("strong", {}, `Next: ${next ? inBothZones(next, timezone) : "only when it is triggered"}`),
    h("p", {}, withLocalTimes(description, timezone), then),
    warnings.map((text) => h("p.warning", {}, withLocalTimes(text, timezone))),
  ];
}

/** `dryRun()` rehearses the save, for its warnings. `onFault(field)` hears which timing field is invalid, or null. */
export function timingPreview({ timing, zone, dryRun, onFault }) {
  const element = h("div.preview", { role: "status" });
  const month = monthFold();
  let asked = 0;
  let timer;

  async function show() {
    const [mine, asking] = [++asked, timing()];
    const [answer, rehearsed] = await Promise.all([
      post(path("preview"), { ...asking, count: 3 }).catch((error) => error),
      dryRun().catch(() => null), // A fault in another field shows at that field, on saving.
    ]);
    if (mine !== asked) return;
    const isInvalid = ["INVALID_SCHEDULE", "CALENDAR_NOT_FOUND"].includes(answer.code);
    const field = isInvalid ? (answer.field ?? "cron").split("[")[0] : null;
    onFault(field);
    month.show(answer instanceof Error ? undefined : asking, answer.timezone);
    element.classList.toggle("wrong", answer instanceof Error);
    if (isInvalid) fill(element, `${LABELS[field] ?? "When"}: ${withLocalTimes(answer.message, zone())}`);
    else if (answer instanceof Error) fill(element, "The next times cannot be shown just now.");
    else fill(element, previewOf(answer, (rehearsed ?? answer).warnings));
    if (!isInvalid) showAgainAt(answer instanceof Error ? 0 : Date.parse(answer.next_fire_times[0]));
  }

  // Not one long timer, which stands still while a laptop sleeps and would outlive the form.
  function showAgainAt(time) {
    const check = () => (now() >= time && !document.hidden ? show() : showAgainAt(time));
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
