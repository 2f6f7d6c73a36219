// The Schedules page: the form, and the list with its search.
import { path } from "../../parts/api.js";
import { canOperate, canWrite, usableFlows } from "../../parts/caller.js";
import { fill, h } from "../../parts/dom.js";
import { filterSelect, pagedList, searchBox } from "../../parts/lists.js";
import { card, empty, heading, href, listCard } from "../../parts/widgets.js";
import { disableButton, enableListedButton } from "./bulk.js";
import { scheduleForm } from "./form.js";
import { scheduleRow } from "./row.js";

const SHOWN = [
  ["", "All schedules"],
  ["state=active", "Enabled"],
  ["state=paused", "Disabled"],
  ["state=ended", "Ended"],
  ["last_status=FAILED&last_status=TIMED_OUT", "Last run failed"],
];

const isPhone = () => matchMedia("(max-width: 640px)").matches;

/** Folded on a phone, where it would hide the list. Each schedule gets a new form, so nothing carries over. */
function maker(flows, flow) {
  const place = h("div", { tabindex: -1 });
  const onDone = (saved) => {
    fill(place, scheduleForm({ flows, flow: saved.workflow, onDone }));
    fold.open = !isPhone();
    // Not the button, where a second Enter would make a second schedule.
    (fold.open ? place : fold.firstChild).focus({ preventScroll: true });
  };
  fill(place, scheduleForm({ flows, flow, onDone }));
  const fold = h("details.maker", { open: !isPhone() }, h("summary", {}, "Make a schedule"), place);
  return card(null, fold);
}

export async function schedulesView(query) {
  const flows = await usableFlows();
  const flow = query.get("flow");
  const search = searchBox("search", "Start of an id, or label=value");
  const shown = filterSelect("shown", "Show", SHOWN);
  const filters = () => {
    const [chosen, text] = [new URLSearchParams(shown.value), search.value.trim()];
    return {
      workflow: flow,
      ...(text.includes("=") ? { label: [text] } : { prefix: text }),
      state: chosen.get("state"),
      last_status: chosen.getAll("last_status"),
    };
  };
  const list = pagedList({
    url: path("schedules"),
    things: "schedules",
    filters,
    keyOf: (schedule) => schedule.schedule_id,
    draw: scheduleRow,
    whenEmpty: () => {
      if (search.value || shown.value)
        return empty("No schedule matches", "Search matches the start of an id, in its letter case, or a whole label.");
      if (!flows.length)
        return empty(
          "No schedules yet",
          "A schedule needs something to run. ",
          h("a", { href: href("flows") }, "Make a flow first."),
        );
      return empty(
        "No schedules yet",
        canWrite() ? "Make the first one above." : "They show here once someone makes one.",
      );
    },
  });
  const subtitle = flow
    ? [`Those that run ${flow}. `, h("a", { href: href("schedules") }, "Show all")]
    : "Each time starts once, or is skipped with a reason.";
  const bulkButtons = [enableListedButton("Enable these…", filters), disableButton("Disable these…", filters)];
  const element = h(
    "div",
    {},
    heading("Schedules", subtitle),
    canWrite() && flows.length > 0 && maker(flows, flow),
    listCard(
      null,
      h("div.toolbar", {}, search, h("div.actions", {}, shown, canOperate() && h("div.actions", {}, bulkButtons))),
      list.element,
    ),
  );
  return { element, refresh: list.refresh };
}
