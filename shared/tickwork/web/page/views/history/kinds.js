// The kinds of thing that the history has entries for.
import { link } from "../../parts/widgets.js";

/** By the API's name. `section` has a page for each one, and `actions` are its own words for some. */
export const KINDS = {
  schedule: {
    thing: "schedule",
    section: "schedules",
    actions: { paused: "Disabled", resumed: "Enabled" },
  },
  workflow: {
    thing: "flow",
    section: "flows",
    whenCreated: "Its memory is gone, unless that was kept when it was deleted.",
    whenReplaced: "Runs that exist keep the steps that they began with.",
  },
  queue: { thing: "queue", section: "queues" },
  calendar: { thing: "calendar", section: "calendars", whenReplaced: "The coming times of its schedules follow it." },
  execution: { thing: "run", section: "runs" },
  key: { thing: "key", actions: { deleted: "Revoked" } },
};

export const kindOf = ({ kind }) => KINDS[kind] ?? { thing: kind };

export const named = (entry) =>
  kindOf(entry).section ? link(kindOf(entry).section, entry.name) : entry.name;
