// The one way to call the API.
import { ApiError } from "./errors.js";

const TIMEOUT_MS = 15_000;

export const session = { access: null, caller: null, needs_token: true };

// A double would round a long id or an amount, so such numbers keep their text where the browser can do that.
export const parseJson = (text) =>
  JSON.parse(text, (_, value, context) =>
    typeof value === "number" && context && String(value) !== context.source ? JSON.rawJSON(context.source) : value,
  );

export const path = (...parts) => `/v1/${parts.map(encodeURIComponent).join("/")}`;

let changedAt = -Infinity;

/** Milliseconds since this tab last asked for a change. */
export const sinceLastChange = () => performance.now() - changedAt;

const versions = new WeakMap();

/** The ETag that came with an answer, to be sent back as If-Match. */
export const versionOf = (answer) => versions.get(answer);

/**
 * Resolves only when Tickwork itself has said yes. Anything else rejects with an `ApiError`.
 * `key` is the one that `action` and `form` hand to their work: a request repeated with it takes effect once.
 */
export async function send(method, url, body, { key, headers } = {}) {
  // A view that was still loading at a sign-out goes on asking, and the server could only refuse.
  if (!session.access && url !== path("session")) throw new ApiError({ code: "UNAUTHENTICATED" });
  const isDryRun = body?.dry_run || url.endsWith("?dry_run=true");
  const isChange =
    method !== "GET" && !isDryRun && !["preview", "convert", "session"].some((each) => url === path(each));
  const giveUp = new AbortController();
  const timer = setTimeout(() => giveUp.abort(), TIMEOUT_MS);
  let response, answer;
  try {
    response = await fetch(url, {
      method,
      headers: {
        "Content-Type": "application/json",
        "Tickwork-Page": "1",
        ...(key && { "Idempotency-Key": key }),
        ...headers,
      },
      body: body === undefined ? undefined : JSON.stringify(body),
      signal: giveUp.signal,
    });
    answer = parseJson(await response.text());
  } catch {
    // The answer stays undefined.
  } finally {
    clearTimeout(timer);
    if (isChange) changedAt = performance.now();
  }
  if (typeof answer?.error?.code === "string" && answer.error.message) {
    if (answer.error.code === "UNAUTHENTICATED" && session.access) window.dispatchEvent(new Event("unauthenticated"));
    throw new ApiError(answer.error, isChange, answer);
  }
  if (response?.ok && answer && typeof answer === "object") {
    versions.set(answer, response.headers.get("ETag"));
    return answer;
  }
  const code = giveUp.signal.aborted ? "TIMEOUT" : response ? "GATEWAY" : "UNREACHABLE";
  throw new ApiError({ code, params: { status: response?.status } }, isChange);
}

/** A parameter that is a list is repeated, and an empty one is left out. */
export function get(url, params = {}) {
  const pairs = Object.entries(params).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  const query = new URLSearchParams(pairs.filter(([, value]) => value));
  return send("GET", query.size ? `${url}?${query}` : url);
}

/** Without the fields that are blank, false or an empty list. */
export const filled = (fields) =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value && value.length !== 0));

export const post = (url, body = {}, options = {}) => send("POST", url, body, options);

/** Every item of a list, such as "workflows". */
export async function getAll(things) {
  const all = [];
  let page = {};
  do {
    page = await get(path(things), { limit: 1000, page_token: page.next_page_token });
    all.push(...page[things]);
  } while (page.next_page_token);
  return all;
}
