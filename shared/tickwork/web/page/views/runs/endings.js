// Why a run ended, and what a retry of it does.
import { h } from "../../parts/dom.js";
import { link } from "../../parts/widgets.js";
import { STATUSES, isLive, withLocalTimes } from "../../parts/words.js";

// A run's error is stored as text, with no reason. It may quote a note or a target's answer, so match whole phrases.
const PHRASES = [
  [/^Cancelled$/, () => "Someone cancelled it"],
  [
    /(^Its parent|The run of "[^"]*") ended as (FAILED|TIMED_OUT|CANCELLED)(: Cancelled$)?/g,
    (_, run, status) => `${run} ${status === "CANCELLED" ? "was " : ""}${STATUSES[status].toLowerCase()}`,
  ],
];

/** The error of a run or an attempt, in the page's words. */
export const errorText = (error) =>
  withLocalTimes(PHRASES.reduce((text, [phrase, words]) => text.replace(phrase, words), error));

export const wasStopped = (run) => !isLive(run.status) && run.status !== "COMPLETED";

function reason({ error, status }) {
  const [, newer] = (status === "CANCELLED" && error.match(/^Replaced by (\S+)$/)) || [];
  return newer ? ["A newer run of its schedule replaced it: ", link("runs", newer)] : errorText(error);
}

export const endedNotice = (run) =>
  h(
    "div.notice",
    { "data-status": run.status },
    run.error && h("strong", {}, reason(run)),
    run.retried_by
      ? h("p", {}, "It has been retried, as ", link("runs", run.retried_by), ".")
      : h(
          "p.muted",
          {},
          "A retry goes on from the step that stopped, and keeps these steps even if the flow has changed since. " +
            "To use later changes, start a new run.",
        ),
  );

export const retryNotice = (run) =>
  h(
    "p.muted.retry-of",
    {},
    "A retry of ",
    link("runs", run.retry_of),
    ". It keeps that run's steps and input, even if the flow has changed since.",
  );
