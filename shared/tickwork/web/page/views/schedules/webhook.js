// A schedule's webhook. Each button is safe to press again: at worst it replaces a secret that nobody has seen.
import { action } from "../../parts/acting.js";
import { path, post, send, session } from "../../parts/api.js";
import { canWrite } from "../../parts/caller.js";
import { cancelButton, confirmed, dialog } from "../../parts/dialogs.js";
import { h, toast } from "../../parts/dom.js";
import { FieldError } from "../../parts/errors.js";
import { field, form, input, submit } from "../../parts/forms.js";
import { showOnce } from "../../parts/secrets.js";
import { card, facts, pre } from "../../parts/widgets.js";
import { POLICIES } from "./wording.js";

// Without a public address the server can only guess its own, and behind a proxy it guesses "http".
const addressOf = (id) => `${session.public_url ?? location.origin}/hooks/${id}`;
const curlLine = (id, secret) => pre(`curl -X POST '${addressOf(id)}' -H "Authorization: Bearer ${secret}" -d '{}'`);

function issuedSecretForm(url, hook, close) {
  const control = input("secret", { type: "password", autocomplete: "new-password" });
  async function save() {
    const secret = control.value.trim();
    if (!secret) throw new FieldError("secret", "Paste the secret that the sender shows.");
    await post(url, { secret, rotate: Boolean(hook) });
    close();
    toast("The webhook now takes the sender's secret");
  }
  const hint = hook ? "Senders that use the present secret are refused from now on." : "It is not shown again.";
  const buttons = h("div.actions", {}, cancelButton(close), submit("Save"));
  return form("issued secret", save, field("Secret", control, hint), buttons);
}

export function webhookCard({ id, hook }) {
  const url = path("schedules", id, "hook");
  const showSecret = ({ secret }) => showOnce("The webhook's secret", "secret", curlLine(id, secret));
  const create = () =>
    post(url).then(showSecret, (error) => {
      throw error.code === "CONFLICT" ? new Error('It has a webhook already. Press "Rotate" for a new secret.') : error;
    });
  const onclick = () => dialog("A secret that the sender issued", (close) => issuedSecretForm(url, hook, close));
  const issued = canWrite() && h("button", { onclick }, "Use the sender's secret");
  if (!hook) {
    const purpose = h("p.muted", {}, "It has none. With one, another service can start this schedule.");
    return card("Webhook", purpose, h("div.actions", {}, action("Create webhook", create), issued));
  }
  const asking = (question, verb, work) =>
    action(
      verb,
      async () =>
        (await confirmed(question, "Senders that use the present secret are refused from now on.", verb)) && work(),
    );
  return card(
    "Webhook",
    h("p.muted", {}, "Its secret shows only as it is made. If you do not have it, it must be rotated."),
    curlLine(id, "$HOOK_SECRET"),
    facts([
      ["Overlap of deliveries", POLICIES.overlap[hook.overlap][0]],
      ["Secret in the address", hook.in_url && "Allowed"],
    ]),
    h(
      "div.actions",
      {},
      asking("Replace the secret?", "Rotate", () => post(url, { rotate: true }).then(showSecret)),
      issued,
      asking("Revoke the webhook?", "Revoke", () => send("DELETE", url)),
    ),
  );
}
