// Disabling and enabling all the schedules that a filter matches.
import { filled, path } from "../../parts/api.js";
import { bulkButton } from "../../parts/bulk.js";
import { FieldError } from "../../parts/errors.js";
import { field, input, timeIn, timeInput } from "../../parts/forms.js";
import { viewerZone } from "../../parts/words.js";
import { DISCARD_OPTION } from "../webhooks/waiting.js";

function pauseOptions({ note, until }) {
  if (!note.value.trim()) throw new FieldError("note", "Write a note, so that others know why these are disabled.");
  return filled({ note: note.value.trim(), until: timeIn(until) });
}

/** `filter()` gives the filter of a list of schedules. */
export const disableButton = (text, filter) =>
  bulkButton(text, {
    url: path("bulk", "schedules", "pause"),
    // The server refuses an empty filter.
    filter: (chosen = filled(filter())) => (Object.keys(chosen).length ? chosen : { state: "active" }),
    thing: "schedule",
    verb: "Disable",
    past: "Disabled",
    already: "It is disabled already.",
    consequence: "They stop firing, and runs under way go on. One that is disabled already keeps its own note and end.",
    fields: () => [
      field(
        "Note",
        input("note", { spellcheck: "true" }),
        "It tells others why. Under Attention, these can be enabled together again.",
      ),
      field("Until", timeInput("until"), `In your zone, ${viewerZone}. If empty, until someone enables them.`),
    ],
    options: pauseOptions,
  });

/** `filter()` gives the filter of a list of schedules. */
export const enableListedButton = (text, filter) =>
  bulkButton(text, {
    url: path("bulk", "schedules", "resume"),
    filter: () => ({ state: "paused", ...filled(filter()) }),
    thing: "schedule",
    verb: "Enable",
    past: "Enabled",
    already: "It is not disabled.",
    consequence: "They fire again from their next time, whoever disabled them. To undo just one bulk action, use Attention.",
    ...DISCARD_OPTION,
  });
