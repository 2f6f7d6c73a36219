// Deliveries that wait for a disabled schedule.
import { dialog } from "../../parts/dialogs.js";
import { h } from "../../parts/dom.js";
import { input } from "../../parts/forms.js";
import { countedDeliveries } from "./deliveries.js";

export const waitingNote = ({ pause, waiting_deliveries: count }) =>
  count > 0 &&
  h("p.warning", {}, `${countedDeliveries(count)} ${pause ? "waiting until it is enabled" : "about to start"}`);

/** Resolves with the body of the request that enables the schedule, or with undefined to leave it disabled. */
export const askAboutWaiting = (id, count, whyDisabled) =>
  dialog(`Enable ${id}?`, (close) => [
    h("p", {}, whyDisabled),
    h("p", {}, `Its webhook has ${countedDeliveries(count)} waiting. A discarded delivery does not run.`),
    h(
      "div.actions",
      {},
      h("button", { onclick: () => close(), autofocus: true }, "Keep it disabled"),
      h("button.danger", { onclick: () => close({ discard_deliveries: true }) }, "Discard and enable"),
      h("button.primary", { onclick: () => close({}) }, "Enable and run"),
    ),
  ]);

/** The part of a bulk action's `job` that offers the same choice. */
export const DISCARD_OPTION = {
  fields: () =>
    h("label.tick", {}, input("discard_deliveries", { type: "checkbox" }), "Discard waiting webhook deliveries"),
  options: (fields) => ({ discard_deliveries: fields.discard_deliveries.checked }),
};
