// What is going on, in plain words.

import { actNow, connected, onState, state, working } from "./api.js";
import { $, html, icon, percent, prose, redraw, say, toast } from "./dom.js";
import { select } from "./objects.js";
import { setSplit } from "./preview.js";
import { calibrate } from "./setup.js";
import { openTab, tab } from "./tabs.js";

const JOBS = { calibrate: "Calibrating", outline: "Hiding the object", generate: "Generating" };
let endedJob = null;

/** The headline, its tone, and what covers the picture when there is none. */
function condition({ paused, showing, camera, failure, hidden, fit, rooms, blur, background }) {
  if (!connected) return ["Stopped", "off", "Run `declutter-cam` to start again. It opens a new page."];
  if (paused) return ["Paused", "off", "The camera is off, and the call sees a placeholder."];
  if (!showing && camera.trouble) return ["No picture", "bad", camera.trouble];
  if (!showing) return ["Starting the camera", "off", "The very first start takes a few seconds longer."];
  if (failure) return ["Filtering failed", "bad", `The call sees a placeholder. \`declutter-cam doctor\` may help. ${failure}`];
  if (hidden) return ["Room hidden", "warn"];
  if (fit === "unmatched" && rooms.length) return ["The room has changed", "warn"];
  if (background) return ["Background on", "good"];
  if (fit === "unmatched") return [blur ? "Room blurred" : "Blurred until you calibrate", "warn"];
  return ["Decluttering", "good"];
}

function notices({ fit, rooms, chosen, outlet, showing, blur, background }) {
  const found = [];
  if (fit === "unmatched" && rooms.length && showing && !working()) {
    const cause = chosen === null ? "No profile fits this view" : "The chosen profile does not fit this view";
    const cover = background ? "your background" : blur ? "your blur, without edits" : "it fully blurred";
    found.push(["The room has changed.", `${cause}, so the call sees ${cover}.`, "Calibrate this room", calibrate]);
  }
  if (outlet.trouble.length && tab !== "setup") {
    found.push(["Call apps cannot see this yet.", outlet.trouble[0], "Show me how", () => openTab("setup")]);
  }
  return found;
}

function viewer({ name, trouble, viewed }) {
  if (trouble.length) return "No virtual camera";
  if (viewed === null) return `Sending to ${name}`;
  return viewed ? `An app is showing ${name}` : `No app is showing ${name}`;
}

function drawJob(job) {
  $("job").hidden = !working() || !(job.kind in JOBS);
  if (!$("job").hidden) {
    const watching = job.kind === "calibrate" && job.share < 0.05;
    say($("job-title"), JOBS[job.kind]);
    say($("job-doing"), `${job.doing} · ${percent(job.share)}`);
    say($("job-note"), job.note || (watching ? "Lean to each side now." : "The call carries on meanwhile."));
    $("job-bar").value = job.share;
  }
  const ended = job ? job.number - working() : 0;
  const fresh = endedJob !== null && ended > endedJob && !working();
  endedJob = ended;
  if (!fresh || !(job.kind in JOBS)) return;
  if (job.status === "failed") toast(job.error, { failed: true });
  if (job.status !== "done") return;
  if (job.kind === "outline") select(job.result);
  if (job.kind === "generate") toast("Your new background is up.");
  if (job.kind === "calibrate") {
    setSplit(state.hidden ? 0 : 0.5);
    toast(`Calibrated. Objects found: ${job.result}.`);
  }
}

onState(({ camera, outlet, fps, cpu, showing, paused, job }) => {
  const [headline, tone, veil] = condition(state);
  say($("headline"), headline);
  $("headline").dataset.tone = tone;
  for (const part of document.querySelectorAll(".tools, aside, #gaze, #notices, #job, #facts")) part.inert = !connected;
  $("veil").hidden = !veil;
  redraw($("veil"), [headline, veil], () => [
    connected && icon(paused ? "pause" : "camera"),
    html("h2", {}, headline),
    html("p", {}, ...prose(veil ?? "")),
    connected && paused && html("button", { class: "primary", click: () => actNow("pause", { on: false }) }, "Resume"),
  ]);
  const shown = notices(state);
  redraw($("notices"), shown, () =>
    shown.map(([title, text, label, click]) =>
      html("div", { class: "notice warn" }, html("div", {}, html("strong", {}, title), ` ${text}`), html("button", { click }, label)),
    ),
  );
  drawJob(job);
  say($("fact-camera"), camera.name || "No camera");
  say($("fact-viewer"), viewer(outlet));
  const speed = fps === null ? "Measuring" : `${Math.round(fps)} frames a second, ${percent(cpu)} of the processor`;
  say($("fact-speed"), showing ? speed : "Resting");
});

$("cancel").addEventListener("click", () => actNow("cancel"));
