// Running a schedule by hand: now, now with another input, or for its past times.
import { path, post } from "../../parts/api.js";
import { cancelButton, confirmed, dialog } from "../../parts/dialogs.js";
import { h, toast } from "../../parts/dom.js";
import { FieldError, rethrowIn } from "../../parts/errors.js";
import { field, form, input, jsonIn, select, submit, textarea, timeInput } from "../../parts/forms.js";
import { whySkipped } from "../../parts/reasons.js";
import { card, link } from "../../parts/widgets.js";
import { STATUSES, absolute, counted, viewerZone } from "../../parts/words.js";
import { FORCE, choicesOf } from "./wording.js";

// The answer to a repeat looks like a first one, though its run may have started long ago.
const keysSent = new Set();

export async function runNow(id, key, options = {}) {
  const isRepeat = keysSent.has(key);
  keysSent.add(key);
  const url = path("schedules", id, "trigger");
  const { started, execution_id, skipped } = await post(url, options, { key }).catch(rethrowIn());
  if (!started) throw new Error(`Not started: ${whySkipped(skipped)}.`);
  const doubt = isRepeat && ". If your earlier press went through, this is its run, and no new one.";
  toast("Started ", link("runs", execution_id), doubt);
}

// A key that is used again returns the first run whatever the input, so each input that is tried adds its own number.
const inputsTried = [];

export function runWithInput(schedule) {
  return dialog(`Run ${schedule.schedule_id} now`, (close) => {
    const typed = textarea("input", JSON.stringify(schedule.input, null, 2), { rows: 6, class: "code" });
    const overlaps = choicesOf("overlap");
    const overlap = select("overlap", overlaps, schedule.overlap);
    const start = async ({ key }) => {
      const own = jsonIn(typed);
      // The server takes null for "the schedule's input".
      if (own === null) throw new FieldError("input", "For no input, write {} or leave this empty.");
      if (!inputsTried.includes(typed.value)) inputsTried.push(typed.value);
      await runNow(schedule.schedule_id, `${key}-${inputsTried.indexOf(typed.value)}`, {
        input: own === undefined ? {} : own,
        overlap: overlap.value === schedule.overlap ? undefined : overlap.value,
      });
      close();
    };
    return form(
      "run-with-input",
      start,
      field("Input", typed, "JSON for this run only. With another input, the run does not use the schedule's Cursor."),
      field("Overlap", overlap, "What this run does if an earlier one has not ended."),
      h("div.actions", {}, cancelButton(close), submit("Run")),
    );
  });
}

const ORDERS = {
  buffer_all: ["One after another", "They run one after another, and leave memory alone."],
  allow: ["Side by side", "They run side by side, and leave memory alone."],
};
const waitsFor = ({ next_fire_at: next }) =>
  `The schedule's own times wait for the one that is running. Its next is ${absolute(next)}.`;

/** What a backfill leaves alone, by how those runs went. */
function leftAlone({ existing, statuses }) {
  if (!existing.length) return "";
  const all = Object.values(statuses);
  const counts = [...new Set(all)].map(
    (status) => `${all.filter((each) => each === status).length} ${STATUSES[status].toLowerCase()}`,
  );
  const isStopped = all.some((status) => ["FAILED", "TIMED_OUT", "CANCELLED"].includes(status));
  const advice = isStopped ? ' To run a cancelled or failed one, open it in the timeline and press "Retry".' : "";
  return `Times that have a run are left alone: ${counts.join(", ")}.${advice}`;
}

/** Asks first, and answers false if declined. A time's run has one id, so a repeat starts only what is left. */
export async function backfill(id, asked) {
  const url = path("schedules", id, "backfill");
  const plan = await post(url, { ...asked, dry_run: true }).catch(rethrowIn());
  if (!plan.created.length)
    throw new Error(`Nothing to start. ${leftAlone(plan) || "None of its times lies in that range."}`);
  const order = ORDERS[asked.overlap ?? "buffer_all"][1];
  const consequence = [order, plan.clash && waitsFor(plan.clash), leftAlone(plan)].filter(Boolean).join(" ");
  if (!(await confirmed(`Start ${counted(plan.created.length, "run")}?`, consequence, "Start", "Not now")))
    return false;
  const { created, skipped } = await post(url, asked).catch(rethrowIn());
  toast(`Started ${counted(created.length, "run")}`, skipped && `, and had no room for ${skipped.length} more`);
}

export function backfillCard(id) {
  const start = ({ fields: { from, to, overlap, force } }) => {
    const [first, last] = [from, to].map(({ value }) => new Date(value).toISOString());
    return backfill(id, { from: first, to: last, overlap: overlap.value, force: force.checked });
  };
  const time = (name) => timeInput(name, { required: true });
  const orders = Object.entries(ORDERS).map(([value, [name]]) => [value, name]);
  return card(
    "Backfill",
    h("p.muted", {}, `Run past times that have no run. These are in your zone, ${viewerZone}.`),
    form(
      "backfill",
      start,
      field("From", time("from")),
      field("To", time("to")),
      field("Order", select("overlap", orders, "buffer_all")),
      h("label.tick", {}, input("force", { type: "checkbox" }), FORCE),
      h("button", { type: "submit" }, "Backfill"),
    ),
  );
}
