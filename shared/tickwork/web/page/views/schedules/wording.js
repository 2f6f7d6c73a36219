// A schedule's fields and policies as the page names them, and the server's messages about them in those names.
import { reworded } from "../../parts/errors.js";
import { inBothZones, viewerZone } from "../../parts/words.js";
import { FIELDS as SCHEDULE_FIELDS } from "../../schedule-fields.js";

export const LABELS = Object.fromEntries(Object.entries(SCHEDULE_FIELDS).map(([name, { title }]) => [name, title]));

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
const chosen = (policy, value) => `"${POLICIES[policy][value]?.[0] ?? value}"`;
const named = (field) => `"${LABELS[field]}"`;

export const FORCE = "Include times too old to check";

const PHRASES = [
  [/Set (overlap_scope) to "(\w+)"/, (_, field, value) => `Set ${named(field)} to ${chosen(field, value)}`],
  [
    /^"run_all" would lose times to overlap "(\w+)".*/,
    (_, overlap) =>
      `${chosen("catchup", "run_all")} would lose times to ${chosen("overlap", overlap)}. ` +
      `Set "Overlap" to ${chosen("overlap", "buffer_all")} or ${chosen("overlap", "allow")}.`,
  ],
  [
    /^"workflow" works only with overlap.*/,
    `${chosen("overlap_scope", "workflow")} works only with ${chosen("overlap", "skip")}. Change one of the two.`,
  ],
  [/name one in "calendar"/, 'choose one under "Calendar", or press "New calendar…"'],
  [/remove "roll"/, `set "roll" to "${ROLLS[""]}"`],
  [/^Nothing says when to fire.*/, "Say when it should run."],
  [/; (?:write \S+ for the first|the gap ends at).*/, ". Choose another time."],
  [/or trigger it to run now/, 'or press "Run now"'],
  [/backfill with "force"/, `tick "${FORCE}"`],
  [/is before "from"/, 'is before "From"'],
  [/^This field is required/, "Fill this in"],
];

// A time after a colon is the end of a run's id.
const TIMES = /(?<![:\w])("?)(\d{4}-\d\d-\d\dT[\d:.]+Z)\1/g;
// Ids that the user chose are matched first, so that a flow called "cron" keeps its name.
const FIELDS = /(?:run of|flow|together with) "[^"]*"(?:, "[^"]*")*|"(\w+)"/g;

export const withLocalTimes = (text, zone) => text.replace(TIMES, (_, _quote, time) => inBothZones(time, zone));

/** A warning or message of the API, with its times in `zone`. */
export function inFormWords(text, zone = viewerZone) {
  const said = PHRASES.reduce((each, [from, to]) => each.replace(from, to), reworded(text));
  const inLabels = said.replace(FIELDS, (whole, field) => (Object.hasOwn(LABELS, field ?? "") ? named(field) : whole));
  return withLocalTimes(inLabels, zone);
}

/** For a request's `catch`. Throws its error again, reworded. */
export const rethrowIn = (zone) => (error) => {
  for (const each of [error, ...(error.others ?? [])]) each.message = inFormWords(each.message, zone);
  throw error;
};
