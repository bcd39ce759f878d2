// Calls to the service. Paths are relative, so the page also works under a proxy's prefix.

import { html } from "./dom.js";
import { bytesOf } from "./file-bytes.js";
import { askForKey, currentKey } from "./keys.js";
import { sentences } from "./wording.js";

const PAGE = 1000;

class Problem extends Error {
  constructor(detail, status, notices = []) {
    super(detail);
    this.status = status;
    this.codes = notices.map(({ code }) => code);
    this.notices = notices;
  }
}

/** A GET, or a POST of `json` or `file`. In `query` a list repeats its name, and null leaves it out. */
export async function request(path, { method, query = {}, json, file, headers = {}, signal } = {}) {
  const pairs = Object.entries(query).flatMap(([name, values]) => [values ?? []].flat().map((value) => [name, value]));
  const url = pairs.length ? `${path}?${new URLSearchParams(pairs)}` : path;
  const body = file ? await bytesOf(file) : json && asText(json);
  const posted = body && { "Content-Type": file ? "application/octet-stream" : "application/json" };
  for (;;) {
    const key = currentKey();
    const response = await fetch(url, {
      method: method ?? (body ? "POST" : "GET"),
      headers: { ...headers, ...posted, ...(key && { Authorization: `Bearer ${key}` }) },
      body,
      signal,
    }).catch(() => {
      throw new Problem("The service did not answer.");
    });
    if (response.ok) return response;
    const { notices } = await response.json().catch(() => ({}));
    const detail = notices ? sentences(notices) : `The service answered with status ${response.status}.`;
    const retry = response.status === 401 && (key !== currentKey() || (await askForKey(key ? detail : "")));
    if (!retry) throw new Problem(detail, response.status, notices);
  }
}

/** `JSON.stringify` alone drops the sign of -0, and a center that holds one would then fail its id and signature. */
function asText(json) {
  const token = crypto.getRandomValues(new Uint32Array(4)).join("-");
  return JSON.stringify(json, (_, value) => (Object.is(value, -0) ? token : value)).replaceAll(`"${token}"`, "-0.0");
}

export const ask = async (path, options) => (await request(path, options)).json();

/** Saves the service's own bytes as `name`. With a name that ends in a dot, the service chooses the ending. */
export async function download(name, path, options) {
  const response = await request(path, options);
  const ending = name.endsWith(".") ? response.headers.get("Content-Disposition").match(/\.(\w+)"$/)[1] : "";
  const href = URL.createObjectURL(await response.blob());
  html("a", { href, download: name + ending }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Every center of the side "source", or model of the side "target", with its versions. */
export async function stored(side, signal, after) {
  const { documents } = await ask(`${side}/versions`, { query: { limit: PAGE, after }, signal });
  return documents.length < PAGE ? documents : [...documents, ...(await stored(side, signal, documents.at(-1).name))];
}
