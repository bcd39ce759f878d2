// Shows the screen that the address names.

import { adaptScreen } from "./adapt.js";
import { budgetsScreen } from "./budgets.js";
import { centerScreen } from "./center.js";
import { $, html, put, status } from "./dom.js";
import { draftsScreen } from "./drafts.js";
import { modelScreen } from "./model.js";
import { arrival, serves } from "./routes.js";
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

function show() {
  const { screen, params, news } = arrival();
  const name = SCREENS.has(screen) ? screen : "start";
  for (const link of document.querySelectorAll(".top nav a"))
    link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  put(place, news && status(news)); // it stays if the screen is refused, as it is to a key that may only fit
  load(place, async (signal) => {
    const content = await SCREENS.get(name)(params, signal, news);
    signal.throwIfAborted();
    put(place, content);
    document.title = `${$("h1", place).textContent} · denshare`;
    $("h1", place).focus({ preventScroll: true });
    scrollTo(0, 0);
  });
}

for (const link of document.querySelectorAll("[data-side]")) link.hidden = !serves(link.dataset.side);
$("main").append(place);
addEventListener("hashchange", show);
show();
