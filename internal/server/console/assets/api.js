// Calls to the service. The token travels in a header, never in a cookie, so other sites cannot borrow it.

export const token = {
  get: () => sessionStorage.getItem("ordo-token"),
  set: (value) => sessionStorage.setItem("ordo-token", value),
  clear: () => sessionStorage.removeItem("ordo-token"),
};

/** What /v1/status last said of the caller. */
export const caller = { role: "", tenant: "" };

async function call(path, options = {}) {
  const headers = token.get() ? { Authorization: `Bearer ${token.get()}` } : {};
  let response, body;
  try {
    response = await fetch(path, { ...options, headers, signal: AbortSignal.timeout(30_000) });
    body = await response.json();
  } catch {
    throw new Error("The service does not answer.");
  }
  if (!response.ok) throw Object.assign(new Error(body.detail), { code: body.code });
  return body;
}

/** A parameter that is a list is repeated. An empty one is left out. */
export function get(path, parameters = {}) {
  const pairs = Object.entries(parameters).flatMap(([name, value]) => (value ? [value].flat().map((item) => [name, item]) : []));
  return call(`${path}?${new URLSearchParams(pairs)}`);
}

export const post = (path, body) => call(path, { method: "POST", body: JSON.stringify(body) });

export const sequencePath = (name) => `v1/sequences/${encodeURIComponent(name)}`;
export const lockPath = (name) => `v1/locks/${encodeURIComponent(name)}`;
