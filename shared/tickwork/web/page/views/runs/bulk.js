// Retrying, dismissing and cancelling all the runs that a filter matches.
import { filled, get, path } from "../../parts/api.js";
import { bulkButton } from "../../parts/bulk.js";
import { canWrite } from "../../parts/caller.js";
import { h } from "../../parts/dom.js";
import { field, input, suggestions } from "../../parts/forms.js";
import { STATUSES, isLive } from "../../parts/words.js";

/** Ends the filter at the server's present, or a repeat would reach newer runs, its own retries among them. */
async function untilNow(filter) {
  // An unhealthy server answers with an error, and with its time all the same.
  const { now } = await get(path("status")).catch((error) => (error.body.now ? error.body : Promise.reject(error)));
  const isPast = Date.parse(filter.created_before) <= Date.parse(now);
  return filled({ ...filter, created_before: isPast ? filter.created_before : now });
}

const QUEUE_HINT = "Optional. Steps that name no queue wait in this one, which spares a target that is just back.";

const SKIP_HINT = "It counts as handled, so later runs skip it and a Cursor can move past it. Its work stays undone.";
export const WHAT_DISMISSING_DOES =
  "A dismissed run leaves Attention. Nothing is run, and its own page can still retry it.";

const failuresIn = (chosen) => untilNow(chosen.status?.length ? chosen : { ...chosen, unresolved: true });

/** `filter()` gives the filter of a list of runs. */
const retrying = (filter) => ({
  url: path("bulk", "executions", "retry"),
  filter: () => failuresIn(filter()),
  thing: "run",
  verb: "Retry",
  past: "Retried",
  already: "It has been retried or dealt with already.",
  consequence: "Each goes on from the step that stopped, and keeps its steps even if the flow has changed since.",
  fields: () => [field("Through a queue", input("queue", { list: "queues" }), QUEUE_HINT), suggestions("queues")],
  options: ({ queue }) => filled({ queue: queue.value.trim() }),
});

export const retryButton = (text, filter, attributes) => bulkButton(text, retrying(filter), attributes);

export const retryLatestButton = (text, filter, attributes) =>
  bulkButton(
    text,
    {
      ...retrying(filter),
      title: "Retry runs with the current flow",
      request: { latest: true },
      consequence: "Each goes on from the step that stopped, with its flow as it is now and the same idempotency keys.",
    },
    attributes,
  );

/** `skipLabel` offers to skip items, to a key that may. */
export const dismissalFields = (skipLabel) => [
  field("Note", input("note", { spellcheck: "true" }), "Optional. It shows with your name, for whoever looks next."),
  skipLabel &&
    canWrite() &&
    h(
      "div",
      {},
      h("label.tick", {}, input("skip_item", { type: "checkbox", "aria-describedby": "skip-hint" }), skipLabel),
      h("p.hint", { id: "skip-hint" }, SKIP_HINT),
    ),
];

export const dismissalIn = ({ note, skip_item }) => filled({ note: note.value.trim(), skip_item: skip_item?.checked });

export const dismissButton = (text, filter, attributes) =>
  bulkButton(
    text,
    {
      url: path("bulk", "executions", "dismiss"),
      filter: () => failuresIn(filter()),
      thing: "run",
      verb: "Dismiss",
      past: "Dismissed",
      already: "It was dismissed already.",
      consequence: WHAT_DISMISSING_DOES,
      fields: () => dismissalFields("Skip their items too, if any"),
      options: dismissalIn,
    },
    attributes,
  );

export const cancelRunsButton = (text, filter) =>
  bulkButton(text, {
    url: path("bulk", "executions", "cancel"),
    filter: (chosen = filter()) =>
      untilNow(chosen.status?.length ? chosen : { ...chosen, status: Object.keys(STATUSES).filter(isLive) }),
    thing: "run",
    verb: "Cancel",
    past: "Cancelled",
    already: "It has ended already.",
    consequence: "Their steps and their children are stopped. What they have done is not undone.",
    fields: () => field("Reason", input("reason", { spellcheck: "true" }), "Optional. It shows on each run."),
    options: ({ reason }) => filled({ reason: reason.value.trim() }),
  });
