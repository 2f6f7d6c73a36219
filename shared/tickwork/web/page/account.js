// Who is signed in. The header follows the cookie, which tabs share, and which may stop working at any time.
// The window gets "caller-changed" when the view must be drawn again for another caller, or for none.
import { get, path, post, send, session } from "./parts/api.js";
import { closeDialogs, dialog, mayDiscard, unsavedIn } from "./parts/dialogs.js";
import { fill, h, toast } from "./parts/dom.js";
import { FieldError } from "./parts/errors.js";
import { field, form, input, markUnsaved, submit } from "./parts/forms.js";
import { card } from "./parts/widgets.js";

const ENDINGS = {
  key_expired: "Your key has expired. Ask an admin for another.",
  session_expired: "A sign-in lasts 7 days, and yours has run out.",
  revoked: "Your key has been revoked, or its token has been replaced.",
};
const COOKIE_GONE = "You signed out in another tab, or this browser has dropped your sign-in.";

const account = document.getElementById("account");
export const accountBanner = h("div.banner");

let isKnown = false;
/** Counts sign-ins and sign-outs, so that an answer from before one is ignored. */
let turns = 0;
let whyEnded = null;
let closeSignIn = null;

const announce = () => window.dispatchEvent(new Event("caller-changed"));
const isSignedInAs = (caller) => JSON.stringify(caller) === JSON.stringify(session.caller);

function learn(answer) {
  Object.assign(session, answer);
  [isKnown, whyEnded] = [true, ENDINGS[answer.ended]];
  turns += 1;
  fill(accountBanner);
  drawAccount();
}

export async function loadSession() {
  if (!isKnown) learn(await get(path("session")));
}

function drawAccount() {
  if (!session.access || !session.needs_token) return fill(account);
  const { name, role, prefixes } = session.caller;
  fill(
    account,
    h(
      "div.caller",
      {},
      h("span", { title: "Signed in with this key" }, name),
      h("span.chip", {}, role === "read" ? "Read only" : role),
      prefixes.map((prefix) => h("span.chip", { title: "It reaches names that start with this" }, `${prefix}…`)),
    ),
    h("button.quiet", { onclick: signOut }, "Sign out"),
  );
}

async function signOut() {
  const [{ access }, typedIn] = [session, unsavedIn(document)];
  if (!access || !(await mayDiscard(document))) return;
  // Requests stop now, since the cookie is gone before the answer is read.
  session.access = null;
  turns += 1;
  try {
    learn(await send("DELETE", path("session")));
    announce();
  } catch (error) {
    session.access = access;
    typedIn.forEach(markUnsaved);
    fill(accountBanner, h("strong", {}, "Signing out failed, so you are still signed in. "), error.message);
  }
}

function signInForm(onSignedIn) {
  const token = input("token", { type: "password", required: true, autocomplete: "current-password" });
  token.addEventListener("input", (event) => event.stopPropagation()); // A token is no unsaved work.
  const signIn = async () => {
    const answer = await post(path("session"), { token: token.value }).catch((error) => {
      throw error.code === "UNAUTHENTICATED"
        ? new FieldError("token", "This token is not valid, or its key has expired or been revoked.")
        : error;
    });
    learn(answer);
    onSignedIn();
  };
  const hint = "The token of your key, or the server's API token or read token.";
  return form("sign-in", signIn, field("Token", token, hint), submit("Sign in"));
}

export function signInCard() {
  const why = whyEnded && h("p.warning", { role: "alert" }, `Your sign-in has ended. ${whyEnded}`);
  return h("div.narrow", {}, card(null, h("h1", {}, "Sign in to Tickwork"), why, signInForm(announce)));
}

/** A view with unsaved text stays, so that the new key can save it. */
function onOtherCaller() {
  if (!unsavedIn(document).length) return announce();
  toast(`You are signed in as ${session.caller.name} now. What you typed has been kept.`);
}

/** With unsaved text on the page, the view stays behind a dialog, and so does a dialog that holds such text. */
async function onEnded(answer) {
  const { caller } = session;
  learn(answer);
  whyEnded ??= COOKIE_GONE;
  closeDialogs((each) => !unsavedIn(each).length);
  while (!session.access && unsavedIn(document).length) {
    await dialog("Your sign-in has ended", (close) => {
      closeSignIn = close;
      return [h("p", {}, whyEnded, " Sign in again to keep what you typed."), signInForm(close)];
    });
    closeSignIn = null;
    if (!session.access) await mayDiscard(document);
  }
  if (!session.access) announce();
  else if (!isSignedInAs(caller)) onOtherCaller();
}

/** Asks whose the cookie is. If the server does not answer, the view says so, and the next check asks again. */
export async function checkSession() {
  if (!isKnown || !session.needs_token) return;
  const turn = turns;
  const answer = await get(path("session")).catch(() => null);
  if (!answer || turn !== turns) return;
  if (!answer.access) return session.access && onEnded(answer);
  if (session.access && isSignedInAs(answer.caller)) return;
  learn(answer);
  closeSignIn ? closeSignIn() : onOtherCaller();
}
