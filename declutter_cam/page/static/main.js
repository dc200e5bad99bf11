// The header's buttons, the keyboard, and the start.

import { act, actNow, connect, onState, state } from "./api.js";
import { $, icon, say, toast } from "./dom.js";
import "./background.js";
import "./generator.js";
import "./profiles.js";
import "./status.js";

const KEYS = { h: "hide", p: "pause", a: "heat" };

for (const element of document.querySelectorAll("[data-icon]")) element.prepend(icon(element.dataset.icon));

onState(({ hidden, paused, history }) => {
  for (const [id, on, label] of [
    ["hide", hidden, hidden ? "Show room" : "Hide room"],
    ["pause", paused, paused ? "Resume" : "Pause"],
  ]) {
    say($(id).querySelector("span"), label);
    $(id).classList.toggle("engaged", on);
  }
  for (const [id, verb] of [["undo", "Undo"], ["redo", "Redo"]]) {
    $(id).disabled = !history[id];
    $(id).title = `${verb} ${history[id] ?? ""}`;
  }
});

$("hide").addEventListener("click", () => actNow("hide", { on: !state.hidden }));
$("pause").addEventListener("click", () => actNow("pause", { on: !state.paused }));
for (const [id, verb] of [["undo", "Undid"], ["redo", "Redid"]]) {
  $(id).addEventListener("click", async () => {
    const label = state.history[id];
    if (await act(id)) toast(`${verb} ${label}.`);
  });
}

addEventListener("keydown", (event) => {
  // A held key must not flip the room in and out of view.
  if (event.target.matches("input[type=text]") || event.altKey || event.repeat) return;
  const key = event.key.toLowerCase();
  const withControl = { z: event.shiftKey ? "redo" : "undo", y: "redo" };
  const id = (event.ctrlKey || event.metaKey ? withControl : KEYS)[key];
  if (!id) return;
  event.preventDefault();
  $(id).click();
});

connect();
