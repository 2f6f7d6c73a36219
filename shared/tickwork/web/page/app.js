// The shell: choosing a view, and keeping it fresh. A view is {element, refresh}.
// `refresh` is given ROUTINE when nothing but time has passed, so that a costly view can let it go by.
import { accountBanner, checkSession, loadSession, signInCard } from "./account.js";
import { steadily } from "./parts/acting.js";
import { get, path, session, sinceLastChange } from "./parts/api.js";
import { hasRole } from "./parts/caller.js";
import { closeDialogs, mayDiscard, unsavedIn } from "./parts/dialogs.js";
import { fill, h, toast } from "./parts/dom.js";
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
/** The server may go on accepting a revoked key for 5 seconds, and the page must notice within 10. */
const SESSION_MS = 3000;
/** A view that opens sooner than this shows no loading state, which would only flicker. */
const SLOW_MS = 400;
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

const [main, nav, banners, skip] = ["main", "nav", "banners", "skip"].map((id) => document.getElementById(id));
const [ticksBanner, faultBanner] = [h("div.banner"), h("div.banner")];
banners.append(accountBanner, ticksBanner, faultBanner);

let view = null;
let hasFailed = false;
let visits = 0;
let refreshing = 0;
let isPressed = false;
let isAskingToLeave = false;
let statusOfCaller = null;

/** Null if the route is malformed. An id that is a dot or two would change the path of a request. */
function partsOf(route) {
  try {
    const parts = route.split("/").map(decodeURIComponent);
    return parts.some((part) => part === "." || part === "..") ? null : parts;
  } catch {
    return null;
  }
}

function nowhereView() {
  const advice = ["The link may be cut short or mistyped. ", h("a", { href: "#/" }, "Start again")];
  return { title: "Not found", element: card(null, empty("There is nothing at this address", advice)), refresh() {} };
}

/** The address is `#/section/id/part?query`. A section's `one` is given the id and the part, such as "edit". */
async function open(occasion) {
  const [route, query] = location.hash.slice(2).split("?");
  const [name, ...parts] = partsOf(route) ?? [null];
  drawNav(name);
  if (name === null) return nowhereView();
  const section = Object.hasOwn(SECTIONS, name) && SECTIONS[name];
  if (!section || !isOffered(section)) {
    const { workflows } = await get(path("workflows"), { limit: 1 });
    return { redirect: href(workflows.length ? "attention" : "flows") };
  }
  const opened = await (parts[0] && section.one ? section.one(...parts) : section.list(new URLSearchParams(query)));
  await opened.refresh(occasion);
  return { title: parts[0] || section.name, ...opened };
}

async function show(occasion) {
  const [visit, isRetry] = [++visits, hasFailed];
  [view, hasFailed] = [null, false];
  const showLoading = () => visit === visits && !isRetry && fill(main, h("p.loading", { role: "status" }, "Loading…"));
  const timer = setTimeout(showLoading, SLOW_MS);
  try {
    await loadSession();
    if (visit !== visits) return;
    if (!session.access) return showSignIn();
    await (statusOfCaller ??= checkTicks()); // It has the server's time, which views need.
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
  } finally {
    clearTimeout(timer);
  }
  window.scrollTo(0, 0);
  main.focus({ preventScroll: true });
}

function showAfresh() {
  closeDialogs();
  fill(faultBanner);
  hasFailed = false;
  show();
}

/** A link asks before it is followed, so that staying leaves the history as it was. */
async function askBeforeLink(event) {
  const link = event.target.closest?.('a[href^="#/"]');
  const opensElsewhere = event.ctrlKey || event.metaKey || event.shiftKey;
  if (!link || opensElsewhere || link.href === location.href || !unsavedIn(document).length) return;
  event.preventDefault();
  if (await mayDiscard(document)) location.assign(link.href);
}

/** Back has moved already. Staying adds this view's entry again, since replacing the earlier entry would lose that page. */
async function navigate({ oldURL }) {
  if (isAskingToLeave) return;
  isAskingToLeave = true;
  const mayLeave = await mayDiscard(document);
  isAskingToLeave = false;
  if (mayLeave) showAfresh();
  else if (location.href !== oldURL) history.pushState(null, "", oldURL);
}

function drawNav(current) {
  const tab = ([name, section]) =>
    h("a", { href: href(name), "aria-current": name === current && "page" }, section.name);
  const offered = Object.entries(SECTIONS).filter(([, section]) => isOffered(section));
  if (nav.dataset.current !== String(current) || nav.children.length !== offered.length) fill(nav, offered.map(tab));
  nav.dataset.current = current;
  // On a phone the links scroll sideways.
  const link = nav.querySelector("[aria-current]");
  if (link) nav.scrollLeft = link.offsetLeft - (nav.clientWidth - link.offsetWidth) / 2;
}

function showSignIn() {
  document.title = "Sign in · Tickwork";
  for (const part of [nav, ticksBanner, faultBanner]) fill(part);
  fill(main, signInCard());
  main.querySelector("input").focus();
}

async function checkTicks() {
  if (!session.access || document.hidden) return;
  const status = await get(path("status")).catch((error) => error.body);
  if (!status.now || !session.access) return;
  setServerTime(status.now);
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
  if (!session.access || isAskingToLeave) return; // Lists read their filters from the address, which has moved.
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
window.addEventListener("click", askBeforeLink);
window.addEventListener("caller-changed", () => {
  statusOfCaller = null;
  showAfresh();
});
for (const type of ["unauthenticated", "focus"]) window.addEventListener(type, checkSession);
window.addEventListener("unhandledrejection", ({ reason }) => toast(h("span.error", {}, reason.message)));
// The address holds the view, so the link cannot go to a fragment.
skip.addEventListener("click", (event) => {
  event.preventDefault();
  main.focus();
});
// A redraw between the press and the release would swallow the click.
for (const type of ["pointerdown", "pointerup", "pointercancel", "contextmenu"])
  window.addEventListener(type, ({ target }) => (isPressed = type === "pointerdown" && target.closest("a, button")));
const catchUp = () => Promise.all([checkSession(), refresh(ROUTINE), checkTicks()]);
document.addEventListener("visibilitychange", () => document.hidden || catchUp());
const refreshIfIdle = () => document.hidden || refreshing || isPressed || refresh(ROUTINE);
setInterval(refreshIfIdle, REFRESH_MS);
setInterval(() => sinceLastChange() < FOLLOW_UP_FOR_MS && refreshIfIdle(), FOLLOW_UP_MS);
setInterval(() => document.hidden || !session.access || checkSession(), SESSION_MS);
setInterval(checkTicks, STATUS_MS);
setInterval(refreshRelativeTimes, 1000);
show();
