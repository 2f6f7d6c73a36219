// The shell: signing in, choosing a view, and keeping it fresh. A view is {element, refresh}.
// `refresh` is given ROUTINE when nothing but time has passed, so that a costly view can let it go by.
import { steadily } from "./parts/acting.js";
import { get, path, post, send, session, sinceLastChange } from "./parts/api.js";
import { hasRole } from "./parts/caller.js";
import { closeDialogs, dialog, mayDiscard, unsavedIn } from "./parts/dialogs.js";
import { fill, h, toast } from "./parts/dom.js";
import { FieldError } from "./parts/errors.js";
import { field, form, input, submit } from "./parts/forms.js";
import { card, empty, href } from "./parts/widgets.js";
import { absolute, asSentence, refreshRelativeTimes, setServerTime } from "./parts/words.js";
import { attentionView } from "./views/attention/index.js";
import { calendarView, calendarsView } from "./views/calendars/index.js";
import { flowView, flowsView } from "./views/flows/index.js";
import { historyView } from "./views/history/index.js";
import { keysView } from "./views/keys/index.js";
import { queueView, queuesView } from "./views/queues/index.js";
import { inboxView, runView, runsView } from "./views/runs/index.js";
import { scheduleView, schedulesView } from "./views/schedules/index.js";

const REFRESH_MS = 4000;
/** What an action starts takes a moment to show, so for a while after one the view refreshes faster. */
const [FOLLOW_UP_MS, FOLLOW_UP_FOR_MS] = [1000, 10_000];
const STATUS_MS = 30_000;
const ROUTINE = { isRoutine: true };
const SECTIONS = {
  attention: { name: "Attention", list: attentionView, one: attentionView },
  schedules: { name: "Schedules", list: schedulesView, one: scheduleView },
  flows: { name: "Flows", list: flowsView, one: flowView },
  runs: { name: "Runs", list: runsView, one: runView },
  queues: { name: "Queues", list: queuesView, one: queueView },
  calendars: { name: "Calendars", list: calendarsView, one: calendarView },
  inbox: { name: "Inbox", list: inboxView, one: inboxView },
  history: { name: "History", list: historyView },
  keys: { name: "Keys", list: keysView, role: "admin" },
};

const isOffered = ({ role = "read" }) => hasRole(role);

const [main, nav, account, banners] = ["main", "nav", "account", "banners"].map((id) => document.getElementById(id));
const [ticksBanner, faultBanner] = [h("div.banner"), h("div.banner")];
banners.append(ticksBanner, faultBanner);

let view = null;
let hasFailed = false;
let knowsSession = false;
let visits = 0;
let refreshing = 0;
let isPressed = false;

/** The address is `#/section/id/part?query`. A section's `one` is given the id and the part, such as "edit". */
async function open(occasion) {
  const [route, query] = location.hash.slice(2).split("?");
  const [name, ...parts] = route.split("/").map(decodeURIComponent);
  const section = Object.hasOwn(SECTIONS, name) && SECTIONS[name];
  if (!section || !isOffered(section)) {
    const { workflows } = await get(path("workflows"), { limit: 1 });
    return { redirect: href(workflows.length ? "attention" : "flows") };
  }
  drawNav(name);
  const opened = await (parts[0] && section.one ? section.one(...parts) : section.list(new URLSearchParams(query)));
  await opened.refresh(occasion);
  return { title: parts[0] || section.name, ...opened };
}

async function show(occasion) {
  const [visit, isRetry] = [++visits, hasFailed];
  [view, hasFailed] = [null, false];
  try {
    if (!knowsSession) await learn(await get(path("session")));
    drawAccount();
    if (!session.access) return showSignIn();
    const opened = await open(occasion);
    if (visit !== visits) return;
    if (opened.redirect) return location.replace(opened.redirect);
    document.title = `${opened.title} · Tickwork`;
    fill(main, (view = opened).element);
  } catch (error) {
    if (visit !== visits) return;
    hasFailed = true;
    const advice = [error.message, " This page keeps trying. ", h("a", { href: "/" }, "Start again")];
    if (main.textContent !== empty("This cannot be shown", advice).textContent)
      fill(main, card(null, empty("This cannot be shown", advice)));
    if (isRetry) return;
  }
  window.scrollTo(0, 0);
  main.focus({ preventScroll: true });
}

async function navigate({ oldURL, newURL }) {
  if (unsavedIn(document).length) {
    history.replaceState(null, "", oldURL);
    if (!(await mayDiscard(document))) return;
    history.replaceState(null, "", newURL);
  }
  closeDialogs();
  fill(faultBanner);
  hasFailed = false;
  show();
}

function drawNav(current) {
  const tab = ([name, section]) =>
    h("a", { href: href(name), "aria-current": name === current && "page" }, section.name);
  const offered = Object.entries(SECTIONS).filter(([, section]) => isOffered(section));
  if (nav.dataset.current !== current || nav.children.length !== offered.length) fill(nav, offered.map(tab));
  nav.dataset.current = current;
}

async function signOut() {
  if (!(await mayDiscard(document))) return;
  // Requests stop now, since the cookie is gone before the answer is read. If it fails, `show` asks who is signed in.
  [session.access, knowsSession] = [null, false];
  visits += 1;
  await send("DELETE", path("session")).then(learn, (error) => toast(error.message));
  show();
}

function drawAccount() {
  if (!session.access || !session.needs_token) return fill(account);
  const { name, role, prefixes } = session.caller;
  fill(
    account,
    h("span", { title: "Signed in with this key" }, name),
    h("span.chip", {}, role === "read" ? "Read only" : role),
    prefixes.map((prefix) => h("span.chip", { title: "It reaches names that start with this" }, `${prefix}…`)),
    h("button.quiet", { onclick: signOut }, "Sign out"),
  );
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
    await learn(answer);
    await onSignedIn();
  };
  const hint = "The token of your key, or the server's API token or read token.";
  return form("sign-in", signIn, field("Token", token, hint), submit("Sign in"));
}

function showSignIn() {
  document.title = "Sign in · Tickwork";
  for (const part of [nav, ticksBanner, faultBanner]) fill(part);
  fill(main, h("div.narrow", {}, card(null, h("h1", {}, "Sign in to Tickwork"), signInForm(show))));
  main.querySelector("input").focus();
}

const isSignedInAs = (caller) => JSON.stringify(caller) === JSON.stringify(session.caller);

/** With unsaved text on the page, the view stays behind a dialog. */
async function onSignedOut() {
  const caller = session.caller;
  session.access = null;
  while (!session.access && unsavedIn(document).length) {
    await dialog("Your sign-in has ended", (close) => [
      h("p", {}, "Sign in again to keep what you typed."),
      signInForm(close),
    ]);
    if (!session.access) await mayDiscard(document);
  }
  if (!session.access || !isSignedInAs(caller)) show();
}

async function learn(newSession) {
  Object.assign(session, newSession);
  knowsSession = true;
  await checkTicks();
}

async function checkTicks() {
  if (!session.access || document.hidden) return;
  const status = await get(path("status")).catch((error) => error.body);
  if (!status.now) return;
  setServerTime(status.now);
  // Tabs share the cookie, and another may have signed in with a different key.
  if (session.access && status.caller && !isSignedInAs(status.caller)) {
    Object.assign(session, { access: status.access, caller: status.caller });
    unsavedIn(document).length ? drawAccount() : show();
  }
  const last = status.last_tick_at
    ? ["The last one came at ", absolute(status.last_tick_at), "."]
    : "None has come yet.";
  const advice = " Nothing fires until they return, so check the job that calls the tick function.";
  const stopped = [h("strong", {}, "Ticks have stopped. "), last, advice];
  const [cause, message] = Object.entries(status.problems ?? {})[0] ?? [];
  const heldUp = cause && [h("strong", {}, "Work is held up. "), asSentence(message)];
  steadily(() => fill(ticksBanner, cause === "ticks" ? stopped : heldUp));
}

async function refresh(occasion) {
  if (hasFailed) return show(occasion);
  if (!session.access) return;
  const shown = view;
  refreshing += 1;
  let fault;
  try {
    await shown?.refresh(occasion);
  } catch (error) {
    fault = `This view may be out of date: ${error.message}`;
  }
  refreshing -= 1;
  if (shown === view && session.access && faultBanner.textContent !== (fault ?? ""))
    steadily(() => fill(faultBanner, fault));
}

window.addEventListener("hashchange", navigate);
window.addEventListener("beforeunload", (event) => unsavedIn(document).length && event.preventDefault());
window.addEventListener("refresh", () => refresh());
window.addEventListener("signed-out", onSignedOut);
// A redraw between the press and the release would swallow the click.
for (const type of ["pointerdown", "pointerup", "pointercancel", "contextmenu"])
  window.addEventListener(type, ({ target }) => (isPressed = type === "pointerdown" && target.closest("a, button")));
document.addEventListener("visibilitychange", () => document.hidden || Promise.all([refresh(ROUTINE), checkTicks()]));
const refreshIfIdle = () => document.hidden || refreshing || isPressed || refresh(ROUTINE);
setInterval(refreshIfIdle, REFRESH_MS);
setInterval(() => sinceLastChange() < FOLLOW_UP_FOR_MS && refreshIfIdle(), FOLLOW_UP_MS);
setInterval(checkTicks, STATUS_MS);
setInterval(refreshRelativeTimes, 1000);
show();
