// The cards of the first view. Each is drawn only if it has something to say.
import { operation } from "../../parts/acting.js";
import { h } from "../../parts/dom.js";
import { whySkipped } from "../../parts/reasons.js";
import { href, link, listCard, someLinks } from "../../parts/widgets.js";
import { absolute, ago, counted, withLocalTimes } from "../../parts/words.js";
import { queueRow } from "../queues/list.js";
import { retryButton } from "../runs/bulk.js";
import { runsHref } from "../runs/filters.js";
import { enableButton } from "../schedules/bulk.js";
import { backfill } from "../schedules/running.js";
import { failureChart } from "./chart.js";

const REVIEWS_SHOWN = 5;

const these = (count) => (count === 1 ? "this one" : `these ${count.toLocaleString("en")}`);
const rows = (items) => h("ul.rows", {}, items);
const footnote = (...content) => h("p.muted.footnote", {}, content);
const anchor = (address, text) => h("a", { href: address }, text);
const keyedAs = (key, element) => ((element.dataset.key = key), element);

function failureRow({ workflow, error, count, schedules, first_at, last_at, execution_id, filter }) {
  return h(
    "li.row.failure",
    { "data-key": JSON.stringify([workflow, error]) },
    h(
      "div.main",
      {},
      h("div.title", {}, link("flows", workflow)),
      h("p.error", {}, withLocalTimes(error)),
      h(
        "p.muted",
        {},
        anchor(runsHref(filter), counted(count, "run")),
        schedules > 0 && ` of ${counted(schedules, "schedule")}`,
        first_at !== last_at && [" · the first ", ago(first_at)],
        " · ",
        link("runs", execution_id, "the newest"),
        " ",
        ago(last_at),
      ),
    ),
    retryButton(`Retry ${these(count)}`, () => filter),
  );
}

const failures = ({ unresolved, failures: groups, failure_times, more }) =>
  groups.length > 0 &&
  listCard(
    `${more ? "At least " : ""}${counted(unresolved, "unresolved failure")}`,
    failureChart(failure_times),
    rows(groups.map(failureRow)),
    more && footnote("Only the newest are counted. ", anchor(runsHref({ unresolved: true }), "See them all")),
  );

const missedRow = ({ schedule_id: id, reason, at, until, count }) =>
  h(
    "li.row",
    { "data-key": `missed ${id} ${at}` },
    h(
      "div.main",
      {},
      h("div.title", {}, link("schedules", id)),
      h("p.warning", {}, `${counted(count, "time")} did not run: ${whySkipped(reason)}.`),
      h("p.muted", {}, at === until ? absolute(at) : `${absolute(at)} to ${absolute(until)}`),
    ),
    operation(`Backfill ${these(count)}`, () => backfill(id, { from: at, to: until })),
  );

const missed = ({ missed: times, more_of }) =>
  times.length > 0 &&
  listCard(
    "Missed times",
    rows(times.map(missedRow)),
    footnote(more_of.includes("missed") && "There may be more. ", "Each is listed for a week, or until it has a run."),
  );

const blockedRow = ({ schedule_id: id, since, skipped, blocked_by: run }) =>
  h(
    "li.row",
    { "data-key": `blocked ${id}` },
    h(
      "div.main",
      {},
      h("div.title", {}, link("schedules", id)),
      h("p.warning", {}, `Skipped ${counted(skipped, "time")} for `, run ? link("runs", run) : "another run"),
      h("p.muted", {}, "The first was ", ago(since)),
    ),
  );

const blocked = ({ blocked: schedules, more_of }) =>
  schedules.length > 0 &&
  listCard(
    "Blocked schedules",
    rows(schedules.map(blockedRow)),
    more_of.includes("blocked") && footnote("There may be more than these."),
  );

const queues = ({ queues: closed, more_of }) =>
  closed.length > 0 &&
  listCard(
    "Queues that are not open",
    rows(closed.map((queue) => keyedAs(queue.name, queueRow(queue)))),
    more_of.includes("queues") && footnote("There may be more. ", anchor(href("queues"), "See all queues")),
  );

const stale = ({ stale_schedules: ids, more_of }) =>
  ids.length > 0 &&
  listCard(
    "Stale schedules",
    h(
      "div.row",
      {},
      h(
        "div.main",
        {},
        h("p.warning", {}, "No run has completed for longer than expected."),
        h("p", {}, someLinks("schedules", ids, ids.length)),
      ),
    ),
    more_of.includes("stale_schedules") && footnote("There may be more than these."),
  );

function pauseRow([note, schedules], isCut) {
  const ids = schedules.map(({ schedule_id }) => schedule_id);
  const [since] = schedules.map(({ at }) => at).sort();
  const ends = new Set(schedules.map(({ until }) => until));
  const [until] = ends;
  return h(
    "li.row",
    { "data-key": `note ${note}` },
    h(
      "div.main",
      {},
      h(
        "div.title",
        {},
        note || "With no note",
        schedules.some((each) => each.by_failures) && h("span.chip", {}, "By failures"),
      ),
      h("p", {}, someLinks("schedules", ids)),
      h("p.muted", {}, "Disabled ", ago(since), ends.size === 1 && until && `, until ${absolute(until)}`),
    ),
    note && enableButton(isCut ? "Enable all with this note" : `Enable ${these(ids.length)}`, note),
  );
}

function paused({ paused_schedules: schedules, more_of }) {
  const isCut = more_of.includes("paused_schedules");
  const byNote = new Map();
  for (const each of schedules) byNote.set(each.note ?? "", [...(byNote.get(each.note ?? "") ?? []), each]);
  const all = anchor(
    `${href("schedules")}?${new URLSearchParams({ shown: "state=paused" })}`,
    "See all that are disabled",
  );
  return (
    schedules.length > 0 &&
    listCard(
      "Disabled schedules",
      rows([...byNote].map((group) => pauseRow(group, isCut))),
      footnote(isCut && "There may be more. ", all),
    )
  );
}

const reviewRow = ({ execution_id: id, workflow, waiting }) =>
  h(
    "li.row",
    { "data-key": id },
    h(
      "div.main",
      {},
      h("div.title", {}, link("runs", id, waiting.prompt)),
      h("p.muted", {}, `${workflow} · times out `, ago(waiting.until, "now")),
    ),
  );

const reviews = ({ reviews: runs, more_of }) =>
  runs.length > 0 &&
  listCard(
    `${more_of.includes("reviews") ? "At least " : ""}${counted(runs.length, "waiting review")}`,
    rows(runs.slice(0, REVIEWS_SHOWN).map(reviewRow)),
    footnote(anchor(href("inbox"), "Open the Inbox")),
  );

export const SECTIONS = [failures, missed, blocked, queues, stale, paused, reviews];
