// Shows the screen that the address names.

import { adaptScreen } from "./adapt.js";
import { budgetsScreen } from "./budgets.js";
import { centerScreen } from "./center.js";
import { $, actions, heading, html, link, put, status } from "./dom.js";
import { draftsScreen } from "./drafts.js";
import { modelScreen } from "./model.js";
import { address, arrival, serves } from "./routes.js";
import { shareScreen } from "./share.js";
import { startScreen } from "./start.js";
import { load } from "./step.js";

const SCREENS = new Map(
  Object.entries({
    start: startScreen,
    ...(serves("source") && { share: shareScreen, center: centerScreen, budgets: budgetsScreen, source: shareScreen }),
    ...(serves("source") && { drafts: draftsScreen }),
    ...(serves("target") && { adapt: adaptScreen, model: modelScreen, target: adaptScreen }),
  }),
);
const place = html("div", { class: "stack" });

/** A bookmark may outlive what it names. */
async function contentOf(name, params, signal, news) {
  try {
    return await SCREENS.get(name)(params, signal, news);
  } catch (error) {
    if (error.status !== 404) throw error;
    const hasOthers = error.codes.includes("no_such_version");
    return [
      heading("Not found"),
      html("p", { class: "error", role: "alert" }, error.message),
      actions(
        hasOthers && link("Open the newest version", address(name, { name: params.name }), "button primary"),
        link("See what is stored", address("start"), "button"),
      ),
    ];
  }
}

function show() {
  const { screen, params, news } = arrival();
  const name = SCREENS.has(screen) ? screen : "start";
  for (const tab of document.querySelectorAll(".top nav a")) tab.ariaCurrent = tab.hash === `#${name}` ? "page" : null;
  put(place, news && status(news)); // it stays if the screen is refused, as it is to a key that may only fit
  load(place, async (signal) => {
    const content = await contentOf(name, params, signal, news);
    signal.throwIfAborted();
    put(place, content);
    document.title = `${$("h1", place).textContent} · denshare`;
    $("h1", place).focus({ preventScroll: true });
    scrollTo(0, 0);
  });
}

for (const tab of document.querySelectorAll("[data-side]")) tab.hidden = !serves(tab.dataset.side);
$("main").append(place);
addEventListener("hashchange", show);
show();
