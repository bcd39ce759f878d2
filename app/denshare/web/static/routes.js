// Addresses such as #model?name=ALT&version=2. All that a screen shows follows from its address.

export const serves = (side) => [side, "both"].includes(document.documentElement.dataset.role);

export const address = (screen, params = {}) =>
  `#${screen}${Object.keys(params).length ? `?${new URLSearchParams(params)}` : ""}`;

let pending;

/** `news` is for that screen to show once, such as what a fit has just cost. */
export function go(screen, params, news) {
  pending = news;
  if (location.hash === address(screen, params)) dispatchEvent(new Event("hashchange"));
  else location.hash = address(screen, params);
}

export function arrival() {
  const [screen, query] = location.hash.slice(1).split("?");
  const news = pending;
  pending = undefined;
  return { screen, params: Object.fromEntries(new URLSearchParams(query)), news };
}
