// One run: why it waits or ended, its steps, its values and its children.
import { operation } from "../../parts/acting.js";
import { get, path, post } from "../../parts/api.js";
import { confirmed } from "../../parts/dialogs.js";
import { h, toast } from "../../parts/dom.js";
import { live } from "../../parts/refreshing.js";
import { card, facts, heading, href, json, link, listCard } from "../../parts/widgets.js";
import { TRIGGERS, absolute, badge, isLive, lasted } from "../../parts/words.js";
import { historyCard } from "../history/index.js";
import { childrenOf } from "./children.js";
import { endedNotice, retryNotice, wasStopped } from "./endings.js";
import { reviewForm } from "./review.js";
import { stepRow } from "./steps.js";
import { valuesOf } from "./values.js";
import { runAhead, waitingNotice } from "./waiting.js";

async function cancel(id) {
  const consequence = "Its step and its children are stopped. What they have done is not undone.";
  if (!(await confirmed("Cancel this run?", consequence, "Cancel run"))) return;
  await post(path("executions", id, "cancel")).catch((error) => {
    if (error.code !== "EXECUTION_FINISHED") throw error;
    toast("This run has ended already.");
  });
}

/** A run has one retry at most, so the request is safe to repeat. */
async function retry(id) {
  const address = location.hash;
  const { execution_id, created } = await post(path("executions", id, "retry"));
  toast(created ? "Retrying as " : "This run had been retried already, as ", link("runs", execution_id));
  if (location.hash === address) location.hash = href("runs", execution_id);
}

function runAction(run) {
  const id = run.execution_id;
  if (isLive(run.status)) return operation("Cancel run", () => cancel(id));
  if (run.retried_by) return h("a.button", { href: href("runs", run.retried_by) }, "Open its retry");
  return wasStopped(run) && operation("Retry", () => retry(id), { class: "primary" });
}

const drawHead = (run) =>
  h(
    "div",
    {},
    heading([run.execution_id, badge(run.status)], null, runAction(run)),
    run.retry_of && retryNotice(run),
    wasStopped(run) && endedNotice(run),
  );

const drawWait = (run) =>
  h("div", {}, waitingNotice(run, run.waiting?.kind === "review" && reviewForm(run, run.waiting.step)));

function drawBody(run) {
  const valueFold = ([name, value]) =>
    h("details", { open: true, "data-key": `value ${name}` }, h("summary", {}, name), json(value));
  const values = valuesOf(run).map(valueFold);
  return h(
    "div",
    {},
    card(
      null,
      facts([
        ["Flow", link("flows", run.workflow)],
        ["Schedule", run.schedule_id && link("schedules", run.schedule_id)],
        ["Parent", run.parent_id && link("runs", run.parent_id)],
        ["How it began", TRIGGERS[run.trigger]],
        ["Scheduled for", run.scheduled_at && absolute(run.scheduled_at)],
        ["Started", run.started_at && absolute(run.started_at)],
        ["Took", run.started_at && run.finished_at && lasted(run.started_at, run.finished_at)],
        ["Covers changes since", run.since && absolute(run.since)],
      ]),
    ),
    listCard("Steps", h("ol.rows", {}, run.steps.map(stepRow))),
    values.length > 0 && card("Input and objects", values),
  );
}

export function runView(id) {
  // The wait is a section of its own, so that holding its review in place does not stop the rest from refreshing.
  const sections = [drawHead, drawWait, drawBody].map((draw) => live(draw));
  const children = childrenOf(id);
  const changes = historyCard("execution", id);
  let asked = 0;

  async function refresh() {
    const mine = ++asked;
    const run = await get(path("executions", id));
    const ahead = await runAhead(run);
    if (mine !== asked) return; // A late answer would bring back a review that has been answered.
    for (const [, show] of sections) show({ ...run, ahead });
    await Promise.all([children.refresh(run), changes.refresh()]);
  }

  const containers = sections.map(([container]) => container);
  return { element: h("div", {}, containers, children.element, changes.element), refresh };
}
