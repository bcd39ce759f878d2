// Calls to the service. Paths are relative, so the page also works under a proxy's prefix.

import { askForKey, currentKey } from "./keys.js";
import { sentence } from "./wording.js";

class Problem extends Error {
  constructor(detail, status) {
    super(detail);
    this.status = status;
  }
}

/** A GET, or a POST of `json` or `file`. In `query` a list repeats its name, and null leaves it out. */
export async function request(path, { query = {}, json, file, headers = {}, signal } = {}) {
  const pairs = Object.entries(query).flatMap(([name, values]) => [values ?? []].flat().map((value) => [name, value]));
  const url = pairs.length ? `${path}?${new URLSearchParams(pairs)}` : path;
  const body = file ?? JSON.stringify(json);
  const posted = body && { "Content-Type": file ? "application/octet-stream" : "application/json" };
  for (;;) {
    const key = currentKey();
    const response = await fetch(url, {
      method: body ? "POST" : "GET",
      headers: { ...headers, ...posted, ...(key && { Authorization: `Bearer ${key}` }) },
      body,
      signal,
    }).catch(() => {
      throw new Problem("The service did not answer, or the file has changed since you chose it. Try again.");
    });
    if (response.ok) return response;
    const { notices } = await response.json().catch(() => ({}));
    const detail = notices?.map(sentence).join(" ") ?? `The service answered with status ${response.status}.`;
    const retry = response.status === 401 && (key !== currentKey() || (await askForKey(key ? detail : "")));
    if (!retry) throw new Problem(detail, response.status);
  }
}

export const ask = async (path, options) => (await request(path, options)).json();

/** The names of the service's own centers. A key that may fit or adapt need not be one that may list them. */
export async function ownCenters(signal) {
  try {
    return (await ask("source/centers", { signal })).centers.map(({ name }) => name);
  } catch (error) {
    if (error.status === 403) return [];
    throw error;
  }
}
