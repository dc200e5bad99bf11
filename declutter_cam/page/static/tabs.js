// The side panel's tabs.

import { draw, onState } from "./api.js";
import { $, ARROWS } from "./dom.js";

const NAMES = ["objects", "background", "profiles", "setup"];

export let tab = null;

export function openTab(name) {
  tab = document.body.dataset.tab = name;
  for (const each of NAMES) {
    $(each).hidden = each !== name;
    $(`tab-${each}`).setAttribute("aria-selected", each === name);
    $(`tab-${each}`).tabIndex = each === name ? 0 : -1;
  }
  draw();
}

for (const [index, name] of NAMES.entries()) {
  $(`tab-${name}`).addEventListener("click", () => openTab(name));
  $(`tab-${name}`).addEventListener("keydown", (event) => {
    const step = ARROWS[event.key]?.[0];
    if (!step) return;
    openTab(NAMES.at((index + step) % NAMES.length));
    $(`tab-${tab}`).focus();
  });
}

onState((state) => tab ?? openTab(state.guided ? "objects" : "setup"));
