// Blur, and the pictures and videos that can stand in for the room.

import { act, address, onState, send, slider, state, undoable } from "./api.js";
import { $, html, icon, iconButton, percent, press, redraw, say, tile, toast } from "./dom.js";
import { openTab, tab } from "./tabs.js";

const choose = (name) => act("background", { room: state.room, name });
const setBlur = slider($("blur"), "blur", () => ({ room: state.room }), (value) => (value ? percent(value) : "Off"));

function blurNote({ background, hidden, blur, fit }) {
  if (background) return "Blur applies to your own room, which the background covers.";
  if (hidden) return "The room is hidden, so it is fully blurred for now.";
  if (!blur && fit === "unmatched") return "With no profile that fits and no blur, the room is fully blurred.";
  return "50% is about a call app's usual blur.";
}

function keptTile({ name, title, stamp }) {
  const picture = html("img", { alt: "", src: address("/picture/background", { name, stamp }) });
  const remove = () => undoable(`Deleted ${title}.`, "delete_background", { name });
  return html("div", {}, tile(name, picture, title, "", () => choose(name)), iconButton("cross", `Delete ${title}`, remove));
}

async function upload(file) {
  if (!file) return;
  if (file.size > state.uploadLimit) {
    const limit = state.uploadLimit / 2 ** 20;
    return toast(`${file.name} is past the ${limit} MB that a background may take. Shorten it.`, { failed: true });
  }
  openTab("background");
  if (await send("/upload", { name: file.name }, file)) toast(`${file.name} is now behind you.`);
}

onState(({ blur, background, backgrounds }) => {
  setBlur(blur);
  if (tab !== "background") return;
  say($("blur-note"), blurNote(state));
  // A profile carries its own copy of its background, which may have come from elsewhere.
  const carried = backgrounds.some(({ name }) => name === background) ? null : background;
  redraw($("gallery"), [backgrounds, carried], () => [
    tile("", html("i", {}, icon("home")), "Your room", "", () => choose(null)),
    carried && tile(carried, html("img", { alt: "", src: address("/picture/backdrop", { carried }) }), carried),
    ...backgrounds.map(keptTile),
  ]);
  press($("gallery"), background);
});

$("add-file").addEventListener("click", () => $("file").click());
$("file").addEventListener("change", async ({ target }) => {
  await upload(target.files[0]);
  target.value = "";
});
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("dragstart", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  upload(event.dataTransfer.files[0]);
});
