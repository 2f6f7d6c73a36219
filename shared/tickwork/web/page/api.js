// Calls of the public API.

export const session = { access: null, needs_token: true };
export const canWrite = () => session.access === "write";

class ApiError extends Error {
  constructor(body) {
    super(body.error.message);
    this.code = body.error.code;
    this.body = body;
  }
}

// A double would round a long id or an amount, so such numbers keep their text where the browser can do that.
export const parseJson = (text) =>
  JSON.parse(text, (_, value, context) =>
    typeof value === "number" && context && String(value) !== context.source ? JSON.rawJSON(context.source) : value,
  );

export const path = (...parts) => `/v1/${parts.map(encodeURIComponent).join("/")}`;

export async function send(method, url, body, headers = {}) {
  let answer;
  try {
    const response = await fetch(url, {
      method,
      headers: { "Content-Type": "application/json", "Tickwork-Page": "1", ...headers },
      body: body === undefined ? undefined : JSON.stringify(body),
    });
    answer = parseJson(await response.text());
  } catch {
    throw new ApiError({ error: { code: "UNREACHABLE", message: "Tickwork cannot be reached." } });
  }
  if (!answer.error?.code) return answer;
  if (answer.error.code === "UNAUTHENTICATED" && session.access) window.dispatchEvent(new Event("signed-out"));
  throw new ApiError(answer);
}

export function get(url, params = {}) {
  const query = new URLSearchParams(Object.entries(params).filter(([, value]) => value));
  return send("GET", query.size ? `${url}?${query}` : url);
}

export const post = (url, body = {}) => send("POST", url, body);

export async function allFlows() {
  const flows = [];
  let page = {};
  do {
    page = await get(path("workflows"), { limit: 1000, page_token: page.next_page_token });
    flows.push(...page.workflows);
  } while (page.next_page_token);
  return flows;
}
