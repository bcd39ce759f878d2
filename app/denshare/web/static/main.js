// Shows the sides that the service's role has, one at a time.

import { $ } from "./dom.js";
import { openSource } from "./source.js";
import { openTarget } from "./target.js";

const { role } = document.documentElement.dataset;
const openers = { source: openSource, target: openTarget };
const sides = role === "both" ? Object.keys(openers) : [role];

function showSide() {
  const shown = sides.find((side) => location.hash === `#${side}`) ?? sides[0];
  for (const side of sides) {
    const link = $(`nav [href="#${side}"]`);
    link.hidden = sides.length === 1;
    link.ariaCurrent = side === shown ? "page" : null;
    $(`[data-side="${side}"]`).hidden = side !== shown;
  }
  openers[shown]();
}

$("#adapt-this").hidden = role !== "both";
addEventListener("hashchange", showSide);
addEventListener("keychange", showSide);
showSide();
