// A schedule's webhook: its secret, its filter, its recent deliveries and how to set up a sender.
import { action } from "../../parts/acting.js";
import { get, path, post, send, session } from "../../parts/api.js";
import { canWrite } from "../../parts/caller.js";
import { confirmed, dialog } from "../../parts/dialogs.js";
import { h } from "../../parts/dom.js";
import { showOnce } from "../../parts/secrets.js";
import { card, facts, pre } from "../../parts/widgets.js";
import { absolute } from "../../parts/words.js";
import { POLICIES } from "../schedules/wording.js";
import { countedDeliveries, recentDeliveries } from "./deliveries.js";
import { filterForm, issuedSecretForm, rotationForm } from "./forms.js";
import { setupGuides } from "./senders.js";

// Without a public address the server can only guess its own, and behind a proxy it guesses "http".
const addressOf = (id) => `${session.public_url ?? location.origin}/hooks/${id}`;
const curlLine = (id, secret) => pre(`curl -X POST '${addressOf(id)}' -H "Authorization: Bearer ${secret}" -d '{}'`);

const dialogButton = (text, title, content, afterwards = () => {}) =>
  canWrite() && h("button", { onclick: () => dialog(title, content).then(afterwards) }, text);

/** What `webhookCard` draws. */
export async function webhookOf({ schedule_id: id, hook, waiting_deliveries: waiting }) {
  return { id, hook, waiting, ...(hook && (await get(path("schedules", id, "deliveries")))) };
}

export function webhookCard({ id, hook, waiting, deliveries }) {
  const url = path("schedules", id, "hook");
  const showSecret = (made) => made && showOnce("The webhook's secret", "secret", curlLine(id, made.secret));
  const create = () =>
    post(url).then(showSecret, (error) => {
      throw error.code === "CONFLICT" ? new Error('It has a webhook already. Press "Rotate" for a new secret.') : error;
    });
  async function revoke() {
    const lost = waiting ? ` This also discards the ${countedDeliveries(waiting)} waiting.` : "";
    const consequence = `Senders that use the present secret are refused from now on.${lost}`;
    if (await confirmed("Revoke the webhook?", consequence, "Revoke")) await send("DELETE", url);
  }
  const issued = dialogButton("Use the sender's secret", "A secret that the sender issued", (close) =>
    issuedSecretForm(url, hook, close),
  );
  if (!hook) {
    const purpose = h("p.muted", {}, "It has none. With one, another service can start this schedule.");
    const buttons = h("div.actions", {}, action("Create webhook", create), issued);
    return card("Webhook", purpose, buttons, setupGuides(addressOf(id)));
  }
  return card(
    "Webhook",
    h("p.muted", {}, "Its secret shows only as it is made. If you do not have it, it must be rotated."),
    curlLine(id, "$HOOK_SECRET"),
    facts([
      ["Overlap of deliveries", POLICIES.overlap[hook.overlap][0]],
      ["Secret in the address", hook.in_url && "Allowed"],
      ["Filter", hook.only && h("span.code", {}, JSON.stringify(hook.only))],
      ["The old secret works until", hook.old_secret_until && absolute(hook.old_secret_until)],
    ]),
    h(
      "div.actions",
      {},
      dialogButton("Rotate", "Replace the secret?", (close) => rotationForm(url, close), showSecret),
      issued,
      dialogButton("Filter…", "Which deliveries start a run?", (close) => filterForm(url, hook, close)),
      action("Revoke", revoke),
    ),
    setupGuides(addressOf(id)),
    recentDeliveries(deliveries),
  );
}
