// The live picture, its before/after divider, and where eyes go in it.

import { address, connected, draw, onState, state, whileVisible, working } from "./api.js";
import { $, percent, say } from "./dom.js";

const FRAME_MS = 1000 / 15;
const COLOURS = { matrix: "smpte170m", primaries: "bt709", transfer: "iec61966-2-1", fullRange: false };
let heatCount = 0;
let wasHidden = false;

export const split = () => $("split").valueAsNumber / 100;

export function setSplit(share) {
  $("split").value = Math.round(share * 100);
  $("stage").style.setProperty("--split", percent(split()));
  $("tag-before").hidden = split() < 0.15;
  $("tag-after").hidden = split() > 0.75;
}

async function showFrame() {
  if (!connected) return;
  const canvases = split() ? [$("after"), $("before")] : [$("after")];
  const reply = await fetch(address("/frame", { before: split() || null }));
  if (reply.status !== 200) return;
  const bytes = await reply.arrayBuffer();
  const [width, height] = new Uint32Array(bytes, 0, 2);
  const length = (bytes.byteLength - 8) / canvases.length;
  for (const [index, canvas] of canvases.entries()) {
    const planes = new Uint8Array(bytes, 8 + index * length, length);
    const frame = new VideoFrame(planes, {
      format: "I420",
      codedWidth: width,
      codedHeight: height,
      timestamp: 0,
      colorSpace: COLOURS,
    });
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    canvas.getContext("2d", { alpha: false }).drawImage(frame, 0, 0);
    frame.close();
  }
}

function gazeNote({ busy, note, count, shares }) {
  if (note) return note;
  if (busy) return "Predicting where people will look…";
  if (working()) return "Waiting for the work above.";
  if (count) return shares.after === null ? "Nobody was in the picture." : "The share of gaze that a model predicts.";
  return state.room ? "The share of gaze that a model predicts." : "Calibrate, or turn on the heat map.";
}

onState(({ size, hidden, gaze }) => {
  document.body.style.setProperty("--shape", size[0] / size[1]);
  if (hidden && !wasHidden) setSplit(0); // Someone may be looking at this screen too.
  wasHidden = hidden;
  say($("gaze-note"), gazeNote(gaze));
  $("gaze").classList.toggle("stale", !gaze.current);
  for (const side of ["before", "after"]) {
    const share = gaze.shares[side];
    say($(`share-${side}`), share == null ? "–" : percent(share));
    $(`bar-${side}`).style.width = percent(share ?? 0);
    if (side in gaze.shares && gaze.count !== heatCount) {
      $(`heat-${side}`).src = address("/picture/heat", { side, count: gaze.count });
    }
    $(`heat-${side}`).hidden = !($("heat").checked && side in gaze.shares);
  }
  heatCount = gaze.count;
});

$("split").addEventListener("input", () => setSplit(split()));
$("heat").addEventListener("change", draw);
setSplit(split());
whileVisible(FRAME_MS, showFrame);
