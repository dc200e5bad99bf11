// The first-run guide, which stays on as the place for the camera, the driver and starting at login.

import { act, address, connected, draw, onState, state, whileVisible, working } from "./api.js";
import { $, html, iconButton, prose, redraw, say, toast } from "./dom.js";
import { openTab, tab } from "./tabs.js";

const LOOK_MS = 3000;
let cameras = null;

async function look() {
  if (tab !== "setup" || !connected) return;
  const setup = await (await fetch(address("/setup"))).json();
  cameras = setup.cameras;
  $("at-login").checked = setup.atLogin;
  draw();
}

/** A profile that fits is made afresh. One that does not may belong to another room, and is left as it is. */
export const calibrate = () => act("calibrate", { room: state.fit === "matched" ? state.room : null });

function command(text) {
  const copy = () => navigator.clipboard.writeText(text).then(() => toast("Copied."));
  return html("span", { class: "command" }, html("code", {}, text), iconButton("copy", "Copy the command", copy));
}

function drawCameras({ camera }) {
  const options = [...(cameras ?? [])];
  const current = options.find(({ id }) => id === camera.id) ?? options.find(({ name }) => name === camera.name);
  if (!current) options.unshift({ id: "", name: camera.name || "No camera found" });
  redraw($("camera"), options, () => options.map(({ id, name }) => html("option", { value: id }, name)));
  if (document.activeElement !== $("camera")) $("camera").value = current?.id ?? "";
}

onState(({ outlet, showing, fit, guided, room }) => {
  for (const id of ["calibrate", "recalibrate", "new-room"]) $(id).disabled = working() || !showing;
  for (const button of [$("calibrate"), $("recalibrate")]) {
    say(button.lastChild, fit === "matched" ? "Calibrate again" : room ? "Calibrate this room" : "Calibrate");
    button.classList.toggle("primary", fit !== "matched");
  }
  if (tab !== "setup") return;
  if (cameras === null) {
    cameras = [];
    look();
  }
  drawCameras(state);
  say(document.querySelector(".outlet-name"), outlet.name);
  const [cause, ...steps] = outlet.trouble;
  redraw($("driver"), outlet.trouble, () => [
    cause && html("strong", {}, cause),
    ...steps.map((step) => html("p", {}, ...prose(step, command))),
  ]);
  $("step-camera").classList.toggle("done", showing);
  $("step-calibrate").classList.toggle("done", fit === "matched");
  $("step-call").classList.toggle("done", !cause && (guided || outlet.viewed === true));
  $("finish").hidden = guided;
  $("finish").classList.toggle("primary", fit === "matched");
});

$("camera").addEventListener("change", ({ target }) => target.value && act("choose_camera", { camera: target.value }));
$("calibrate").addEventListener("click", calibrate);
$("recalibrate").addEventListener("click", calibrate);
$("new-room").addEventListener("click", () => act("calibrate"));
$("at-login").addEventListener("change", ({ target }) => act("start_at_login", { on: target.checked }).then(look));
$("quit").addEventListener("click", () => act("quit"));
$("finish").addEventListener("click", async () => {
  await act("finish_guide");
  openTab("objects");
  $("tab-objects").focus();
});
whileVisible(LOOK_MS, look);
