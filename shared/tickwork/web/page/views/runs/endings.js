// Why a run ended.
import { link } from "../../parts/widgets.js";
import { isLive } from "../../parts/words.js";

const CANCELLED = "Someone cancelled it";
const REPLACED = "A newer run of its schedule replaced it: ";

/** A run's error. Apart from the page's two sentences it is shown as stored, so that the Error filter finds it. */
export function errorText({ error, reason, params }) {
  if (reason === "replaced") return REPLACED + params.execution_id;
  return reason === "cancelled" ? CANCELLED : error;
}

/** The reverse of `errorText`. */
export function storedError(text) {
  if (text.startsWith(REPLACED)) return `Replaced by ${text.slice(REPLACED.length)}`;
  return text === CANCELLED ? "Cancelled" : text;
}

export const wasStopped = (run) => !isLive(run.status) && run.status !== "COMPLETED";

export const whyEnded = (run) =>
  run.reason === "replaced" ? [REPLACED, link("runs", run.params.execution_id)] : errorText(run);
