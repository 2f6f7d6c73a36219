// A schedule's fields and policies, as the page names them.
import { FIELDS } from "../../schedule-fields.js";

export const LABELS = Object.fromEntries(Object.entries(FIELDS).map(([name, { title }]) => [name, title]));

/** For each policy, its choices as `value: [name, sentence]`. */
export const POLICIES = {
  overlap: {
    skip: ["Skip the new time", "A time that comes while an earlier run has not ended is skipped."],
    buffer_one: ["Let one time wait", "One time waits for the earlier run to end, and any more are skipped."],
    buffer_all: ["Let every time wait", "Each time waits for the earlier runs to end, in order."],
    cancel_previous: ["Cancel the earlier run", "A new time cancels the runs that have not ended, and then starts."],
    allow: ["Run side by side", "Each time starts, even while earlier runs have not ended."],
  },
  overlap_scope: {
    workflow: ["Any run of the flow", "A time is skipped during any run of the flow, whatever started it."],
    schedule: ["Only this schedule's runs", "Runs of the flow that something else started do not hold it up."],
  },
  catchup: {
    skip_missed: ["Skip them", "After an outage, the times that were missed do not run."],
    run_once: ["Run the newest", "After an outage, the newest missed time runs late."],
    run_all: [
      "Run them all",
      "After an outage, every missed time runs. Overlap must let them wait or run side by side.",
    ],
  },
  memory: {
    "": [
      "Decided by the input",
      "Created with no input, it shares the flow's Cursor and handled items. With one it has its own. Edits keep that.",
    ],
    workflow: ["Shared with the flow", "It shares the flow's Cursor and handled items, which outlive the schedule."],
    schedule: ["Its own", "It has its own Cursor and handled items, which are deleted with it."],
  },
};

export const ROLLS = {
  "": "Skip the time",
  previous: "Move to the open day before",
  next: "Move to the open day after",
  next_in_month: "Move to the day after, or before at a month's end",
};

export const choicesOf = (policy) => Object.entries(POLICIES[policy]).map(([value, [name]]) => [value, name]);

export const FORCE = "Include times too old to check";
