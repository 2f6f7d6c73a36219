// What became of a webhook's deliveries.
import { h } from "../../parts/dom.js";
import { link } from "../../parts/widgets.js";
import { absolute, ago, asSentence } from "../../parts/words.js";
import { senderName } from "./senders.js";

const UNFOLDED = 5;

const refused = (why) => ({ name: "Refused", status: "FAILED", why });

/** By the API's `outcome`. `status` chooses the badge's colour. */
const OUTCOMES = {
  started: { name: "Started", status: "COMPLETED" },
  held: { name: "Waiting", status: "WAITING", why: "it runs once the schedule is enabled" },
  redelivery: { name: "Redelivery", why: "this event had arrived before" },
  replay: { name: "Replay", status: "SKIPPED", why: "the same body came under another id within five minutes" },
  filtered: { name: "Filtered", why: "it does not match the filter" },
  handshake: { name: "Handshake", why: "the sender was checking the address" },
  discarded: { name: "Discarded", status: "CANCELLED", why: "someone ended the wait for the schedule to be enabled" },
  expired: { name: "Expired", status: "TIMED_OUT", why: "the schedule was not enabled within 7 days" },
  overlap: refused("an earlier run had not ended"),
  buffer_full: refused("too many runs were waiting already"),
  too_large: refused("the body was too large"),
  too_deep: refused("the body was nested too deeply"),
  unreadable: refused("the body could not be unpacked"),
  busy: refused("Tickwork was busy with other large requests"),
  workflow_gone: refused("the schedule's flow did not exist"),
};

const outcomeBadge = (outcome) => h("span.badge", { "data-status": OUTCOMES[outcome].status }, OUTCOMES[outcome].name);

export const countedDeliveries = (count) => `${count.toLocaleString("en")} ${count === 1 ? "delivery" : "deliveries"}`;

export const droppedSentence = ({ count, reason }) => `${countedDeliveries(count)} did not run: ${OUTCOMES[reason].why}`;

/** The badge and the text of a row in the timeline. */
export const droppedEntry = (entry) => [
  outcomeBadge(entry.reason),
  h("div.main", {}, droppedSentence(entry), entry.count > 1 && h("p.muted", {}, `Up to ${absolute(entry.until)}.`)),
];

function deliveryItem({ at, sender, event, outcome, execution_id: run }) {
  const { why } = OUTCOMES[outcome];
  const runText = ["redelivery", "replay"].includes(outcome) ? "See the first run" : "See its run";
  return h(
    "li",
    {},
    h("div.delivery", {}, outcomeBadge(outcome), h("span.muted", {}, ago(at))),
    h("p", {}, senderName(sender), event && [" · ", h("span.code", {}, event)]),
    h("p.muted", {}, why && `${asSentence(why)} `, run && link("runs", run, runText)),
  );
}

export function recentDeliveries(deliveries) {
  const list = (some) => h("ul", {}, some.map(deliveryItem));
  const older = deliveries.slice(UNFOLDED);
  return h(
    "div.deliveries",
    {},
    h("h3", {}, "Recent deliveries"),
    deliveries.length > 0 && list(deliveries.slice(0, UNFOLDED)),
    older.length > 0 && h("details", { "aria-label": "Older deliveries" }, h("summary", {}, "Older"), list(older)),
    h("p.hint", {}, !deliveries.length && "None yet. ", "A request with a wrong secret or signature is not listed."),
  );
}
