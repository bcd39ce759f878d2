// The caller's key, which lives as long as the tab.

import { $ } from "./dom.js";

const dialog = $("#key-dialog");
let asking = null;

export const currentKey = () => sessionStorage.getItem("key");

/** Resolves to whether a key was given. Requests that are refused together share one question. */
export function askForKey(refusal = "") {
  asking ??= new Promise((resolve) => {
    $("#key-refusal").textContent = refusal;
    dialog.returnValue = "";
    dialog.onclose = () => {
      const given = dialog.returnValue === "use";
      if (given) sessionStorage.setItem("key", $("#key").value.trim());
      $("#key").value = "";
      $("#change-key").hidden = !currentKey();
      asking = null;
      resolve(given);
      if (given) dispatchEvent(new Event("keychange"));
    };
    dialog.showModal();
  });
  return asking;
}

export const changeKey = () => askForKey();

$("#change-key").hidden = !currentKey();
$("#change-key").onclick = changeKey;
