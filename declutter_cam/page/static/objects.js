// The objects that calibration found: their outlines on the picture, their edits, and adding another.

import { act, address, draw, onState, slider, state, working } from "./api.js";
import { $, ARROWS, clamp, html, percent, place, pointIn, press, redraw, say, svg, tile } from "./dom.js";
import { setSplit, split } from "./preview.js";
import { openTab, tab } from "./tabs.js";

const TITLES = { remove: "Remove", warp: "Cover", gan: "Repaint", conv: "Camouflage", recolor: "Recolour" };
const title = (operator) => (operator ? (TITLES[operator] ?? operator) : "Keep");
let number = 1;
let mark = null; // One point, or two corners of a box.
let dragging = false;

const selected = () => state.objects[number - 1] ?? state.objects[0];
const canAdd = () => state.room && state.fit === "matched" && state.showing && !working();
const least = (object, axis) => Math.min(...object.outlines.flat().map((point) => point[axis]));
const picture = (object, operator) =>
  html("img", { alt: "", src: address("/picture/object", { room: state.room, region: object.number, operator }) });

/** An edit under the "before" side would seem to do nothing. */
function uncover(object) {
  if (object && least(object, 0) < split()) setSplit(Math.max(least(object, 0) - 0.04, 0));
}

export function select(chosen) {
  [number, mark] = [chosen, null];
  uncover(selected());
  openTab("objects");
}

function editTile(object, { name, drop, flaw }) {
  const detail = !name ? "As it is" : flaw ? "May look odd" : `${percent(Math.max(drop, 0))} quieter`;
  const button = tile(name ?? "", picture(object, name), title(name), detail, () => {
    uncover(selected());
    act("edit", { room: state.room, region: object.number, operator: name });
  });
  if (flaw) button.title = `The check for natural edits found: ${flaw}`;
  return button;
}

function summary() {
  if (!state.room) return "Calibrate to find the things in your room that pull eyes off your face.";
  if (!state.objects.length) return "Nothing here pulls the eye. Click anything in the picture to hide it anyway.";
  return "Click an object, here or in the picture. Click or drag over anything else to hide that too.";
}

function drawOutlines(current) {
  const visible = state.objects.filter((object) => object.outlines.length);
  redraw($("outlines"), visible.map((object) => object.outlines), () =>
    visible.map((object) =>
      svg("path", { "data-number": object.number, d: object.outlines.map((line) => `M${line.join("L")}Z`).join("") }),
    ),
  );
  redraw($("badges"), visible.map((object) => object.outlines), () =>
    visible.map((object) => {
      const badge = html("b", { "data-number": object.number }, String(object.number));
      place(badge, [least(object, 0), least(object, 1)]);
      return badge;
    }),
  );
  for (const each of $("stage").querySelectorAll("[data-number]")) {
    each.classList.toggle("selected", tab === "objects" && Number(each.dataset.number) === current?.number);
  }
}

function drawMark() {
  if (!canAdd()) mark = null;
  $("marker").hidden = !mark;
  $("hide-this").hidden = !mark || dragging;
  if (!mark) return;
  const [left, top] = [0, 1].map((axis) => Math.min(mark[0][axis], mark.at(-1)[axis]));
  const [width, height] = [0, 1].map((axis) => Math.abs(mark[0][axis] - mark.at(-1)[axis]));
  place($("marker"), [left, top]);
  place($("hide-this"), [left + width / 2, top + height]);
  Object.assign($("marker").style, { width: `${width * 100}%`, height: `${height * 100}%` });
  $("marker").classList.toggle("point", mark.length === 1);
}

const setStrength = slider($("strength"), "strength", () => ({ room: state.room, region: selected().number }), percent);

onState(({ room, objects }) => {
  const object = selected();
  drawOutlines(object);
  drawMark();
  if (tab !== "objects") return;
  say($("objects-note"), summary());
  $("add-object").hidden = !room;
  $("add-object").disabled = !canAdd();
  redraw($("object-list"), [room, objects.map((each) => each.key)], () =>
    objects.map((each) => tile(each.number, picture(each), `Object ${each.number}`, "", () => select(each.number))),
  );
  press($("object-list"), object?.number);
  $("object").hidden = !object;
  if (!object) return;
  say($("object-title"), `Object ${object.number}`);
  say($("object-note"), object.choice ? "" : `Left alone: ${object.whyLeft}.`);
  redraw($("edits"), [room, object.number, object.key], () =>
    [{ name: null }, ...object.candidates].map((candidate) => editTile(object, candidate)),
  );
  press($("edits"), object.choice);
  $("strength").disabled = !object.choice;
  setStrength(object.strength);
});

$("outlines").addEventListener("pointerdown", (event) => {
  if (event.button || !canAdd() || event.target.dataset.number) return;
  [mark, dragging] = [[pointIn($("stage"), event)], true];
  $("outlines").setPointerCapture(event.pointerId);
  drawMark();
});
$("outlines").addEventListener("pointermove", (event) => {
  if (!dragging || !mark) return;
  const point = pointIn($("stage"), event);
  mark = point.every((value, axis) => Math.abs(value - mark[0][axis]) > 0.015) ? [mark[0], point] : [mark[0]];
  drawMark();
});
$("outlines").addEventListener("lostpointercapture", () => {
  dragging = false;
  drawMark();
  $("hide-this").focus();
});
$("stage").addEventListener("click", ({ target }) => target.dataset.number && select(Number(target.dataset.number)));

$("add-object").addEventListener("click", () => {
  mark = [[0.25, 0.3]];
  drawMark();
  $("hide-this").focus();
});
$("hide-this").addEventListener("keydown", (event) => {
  const step = ARROWS[event.key];
  if (!step) return;
  event.preventDefault();
  mark = mark.map((point) => point.map((value, axis) => clamp(value + step[axis] * 0.02)));
  drawMark();
});
$("hide-this").addEventListener("click", () => act("outline", { room: state.room, points: mark }));
for (const type of ["keydown", "pointerdown"]) {
  addEventListener(type, (event) => {
    if (!mark || (event.key ? event.key !== "Escape" : $("stage").contains(event.target))) return;
    mark = null;
    draw();
  });
}
