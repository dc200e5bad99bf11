// The saved profiles: choosing, renaming and deleting.

import { act, address, draw, onState, state, undoable } from "./api.js";
import { $, html, icon, iconButton, press, redraw, say } from "./dom.js";
import { tab } from "./tabs.js";

let renaming = null;

function rename(room) {
  renaming = room;
  draw();
  $("rooms").querySelector("input")?.select();
}

function nameForm({ name, title }) {
  const keydown = (event) => event.key === "Escape" && rename(null);
  const input = html("input", { type: "text", value: title, maxlength: 60, required: "", "aria-label": "New name", keydown });
  async function submit(event) {
    event.preventDefault();
    if (input.value === title || (await act("rename_room", { room: name, name: input.value }))) rename(null);
  }
  return html("form", { submit }, input, html("button", {}, "Save"));
}

function row(room) {
  const { name, title, stamp } = room;
  if (name === renaming) return html("li", {}, nameForm(room));
  const error = ({ target }) => target.replaceWith(html("i", {}, icon("cross"))); // The file is damaged.
  return html(
    "li",
    {},
    html(
      "button",
      { class: "tile", value: name, click: () => act("choose_room", { room: name }) },
      html("img", { alt: "", src: address("/picture/room", { name, stamp }), error }),
      html("span", {}, title),
      html("small"),
    ),
    iconButton("pencil", `Rename ${title}`, () => rename(name)),
    iconButton("bin", `Delete ${title}`, () => undoable(`Deleted ${title}.`, "delete_room", { room: name })),
  );
}

onState(({ rooms, room, chosen, fit }) => {
  if (tab !== "profiles") return;
  $("automatic").checked = chosen === null;
  $("automatic").disabled = !rooms.length && chosen === null;
  redraw($("rooms"), [rooms, renaming], () => rooms.map(row));
  press($("rooms"), chosen ?? (fit === "matched" ? room : null));
  for (const button of $("rooms").querySelectorAll(".tile")) {
    const verdict = fit === "unmatched" ? "Does not fit the view" : "In use";
    const applies = button.value === room || (chosen === null && fit === "unmatched");
    say(button.lastChild, applies ? verdict : "");
  }
});

$("automatic").addEventListener("change", ({ target }) => act("choose_room", { room: target.checked ? null : state.room }));
