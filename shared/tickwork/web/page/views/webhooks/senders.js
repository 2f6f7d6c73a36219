// The services that can call a webhook, and how to set up each.
import { h } from "../../parts/dom.js";

const THEIR_SECRET = `Press "Use the sender's secret" here, and paste it.`;

/** By the API's `sender`. `only` is an example of a filter. */
const SENDERS = {
  stripe: {
    name: "Stripe",
    steps: [
      "In the Dashboard, add a webhook endpoint with this address, and choose its events.",
      `Copy the endpoint's signing secret, with its prefix. ${THEIR_SECRET}`,
    ],
    only: { body: { type: ["invoice.paid", "invoice.voided"] } },
  },
  slack: {
    name: "Slack",
    steps: [
      `Copy the Signing Secret from your app's Basic Information. ${THEIR_SECRET}`,
      "Then enter this address as the Request URL for events, a slash command or interactivity. Slack's check of the " +
        "address is answered for you.",
    ],
    only: { body: { event: { type: "app_mention" } } },
  },
  shopify: {
    name: "Shopify",
    steps: [
      "Create a webhook with this address, in the JSON format.",
      `Copy the key that the store's Webhooks page shows, or for an app its client secret. ${THEIR_SECRET}`,
    ],
    only: { headers: { "x-shopify-topic": "orders/paid" } },
  },
  github: {
    name: "GitHub",
    steps: [
      "Create the webhook here, and copy its secret.",
      "On the repository's Webhooks page, add a webhook with this address as Payload URL and that secret as Secret. Choose " +
        "application/json. GitHub's ping starts no run.",
    ],
    only: { headers: { "x-github-event": "push" }, body: { ref: "refs/heads/main" } },
  },
  gitlab: {
    name: "GitLab",
    steps: [
      "Create the webhook here, and copy its secret.",
      "On the project's Webhooks page, add a webhook with this address as URL and that secret as Secret token.",
      `If GitLab gives you a signing token instead, copy that. ${THEIR_SECRET}`,
    ],
    only: { body: { object_kind: "push" } },
  },
  standard: {
    name: "Standard Webhooks",
    steps: ["Add an endpoint with this address.", `Copy its signing secret. ${THEIR_SECRET}`],
    only: { body: { type: "user.created" } },
  },
  bearer: {
    name: "Your own code",
    steps: [
      "Create the webhook here, and send its secret as a bearer token in a POST to this address.",
      "Give each event its own Idempotency-Key header, so that sending it again starts no second run.",
    ],
    only: { body: { branch: "main" } },
  },
  url: { name: "Secret in the address" },
};

export const senderName = (sender) => SENDERS[sender]?.name ?? sender;

const guide = ({ name, steps, only }) =>
  steps &&
  h(
    "details",
    { "data-key": name },
    h("summary", {}, name),
    h(
      "ol",
      {},
      steps.map((step) => h("li", {}, step)),
    ),
    h("p.hint", {}, "To run only some events, set a filter such as ", h("span.code", {}, JSON.stringify(only))),
  );

export const setupGuides = (address) =>
  h(
    "div.senders",
    {},
    h("h3", {}, "Set up a sender"),
    h("p.muted", {}, "The address is ", h("span.code", {}, address)),
    Object.values(SENDERS).map(guide),
  );
