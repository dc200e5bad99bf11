// GazeFusion's editor: each click places a Gaussian, which can then be moved and shaped.
// Here a spot's spreads are shares of the picture's height, so that turning one keeps its shape.

import { state } from "./api.js";
import { $, ARROWS, clamp, pointIn, svg } from "./dom.js";

const MOST = 32;
const shape = () => state.size[0] / state.size[1];
let spots = [];
let current = null;
let changed = () => {};

function toGaussian({ mean, along, across, turn, weight }) {
  const [cos, sin] = [Math.cos, Math.sin].map((part) => part((turn * Math.PI) / 180));
  const xx = ((along * cos) ** 2 + (across * sin) ** 2) / shape() ** 2;
  const yy = (along * sin) ** 2 + (across * cos) ** 2;
  const xy = ((along ** 2 - across ** 2) * cos * sin) / shape();
  return { weight, mean, covariance: [[xx, xy], [xy, yy]] };
}

function fromGaussians(gaussians) {
  const strongest = Math.max(...gaussians.map(({ weight }) => weight));
  return gaussians.map(({ weight, mean, covariance: [[a, b], [, yy]] }) => {
    const [xx, xy] = [a * shape() ** 2, b * shape()];
    const reach = Math.hypot((xx - yy) / 2, xy);
    const [along, across] = [reach, -reach].map((part) => Math.sqrt((xx + yy) / 2 + part));
    return { mean, along, across, turn: (Math.atan2(2 * xy, xx - yy) * 90) / Math.PI, weight: weight / strongest };
  });
}

function lay(ellipse, { mean: [x, y], along, across, turn }, sigmas) {
  ellipse.setAttribute("transform", `translate(${x * shape() * 100} ${y * 100}) rotate(${turn})`);
  ellipse.setAttribute("rx", along * sigmas * 100);
  ellipse.setAttribute("ry", across * sigmas * 100);
  return ellipse;
}

function paint() {
  for (const spot of spots) {
    lay(spot.glow, spot, 3).setAttribute("opacity", spot.weight);
    lay(spot.ring, spot, 1.5).classList.toggle("selected", spot === current);
  }
  $("shape").disabled = !current;
  for (const input of $("shape").querySelectorAll("input")) {
    input.value = current?.[input.name] ?? input.min;
    input.style.setProperty("--filled", `${((input.value - input.min) / (input.max - input.min)) * 100}%`);
  }
  $("board-hint").hidden = spots.length > 0 || $("suggested").hasChildNodes();
  $("add-spot").disabled = spots.length >= MOST;
  changed();
}

function remove() {
  current.glow.remove();
  current.ring.remove();
  spots = spots.filter((spot) => spot !== current);
  current = null;
  (spots.at(-1)?.ring ?? $("add-spot")).focus();
  paint();
}

function add(spot) {
  let grip = null;
  const move = (mean) => ((spot.mean = mean.map(clamp)), paint());
  spot.glow = svg("ellipse", { fill: "url(#glow)", class: "glow" });
  spot.ring = svg("ellipse", {
    class: "ring",
    tabindex: 0,
    role: "button",
    "aria-label": "A spot. Arrow keys move it, and Delete removes it.",
    focus: () => ((current = spot), paint()),
    pointerdown(event) {
      grip = pointIn($("board"), event).map((value, axis) => value - spot.mean[axis]);
      spot.ring.setPointerCapture(event.pointerId);
    },
    pointermove: (event) => grip && move(pointIn($("board"), event).map((value, axis) => value - grip[axis])),
    lostpointercapture: () => (grip = null),
    keydown(event) {
      if (event.key in ARROWS) move(spot.mean.map((value, axis) => value + ARROWS[event.key][axis] * 0.02));
      else if (["Delete", "Backspace"].includes(event.key)) remove();
      else return;
      event.preventDefault();
    },
  });
  spots.push(spot);
  $("placed").append(spot.glow, spot.ring);
  current = spot;
  paint();
  return spot.ring;
}

const addAt = (mean) => spots.length < MOST && add({ mean, along: 0.1, across: 0.1, turn: 0, weight: 1 }).focus();

/** As `--attention` takes them; null when there are none. */
export const gaussians = () => (spots.length ? { spots: spots.map(toGaussian) } : null);
export const onSpots = (listener) => (changed = listener);

export function showSuggestion(suggestion) {
  $("spots").setAttribute("viewBox", `0 0 ${shape() * 100} 100`);
  $("suggested").replaceChildren(...fromGaussians(suggestion).map((spot) => lay(svg("ellipse"), spot, 1.5)));
  paint();
}

export function replaceSpots(replacement) {
  spots = [];
  $("placed").replaceChildren();
  fromGaussians(replacement).forEach(add);
}

$("spots").addEventListener("click", (event) => event.target === $("spots") && addAt(pointIn($("board"), event)));
$("add-spot").addEventListener("click", () => addAt([spots.length % 2 ? 0.85 : 0.15, 0.5]));
$("remove-spot").addEventListener("click", remove);
$("shape").addEventListener("input", ({ target }) => {
  current[target.name] = target.valueAsNumber;
  paint();
});
