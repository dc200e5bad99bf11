// The dialog that makes a background from a prompt.

import { act, actNow, address, draw, onState, state, working } from "./api.js";
import { $, html, prose, redraw, say } from "./dom.js";
import { gaussians, onSpots, replaceSpots, showSuggestion } from "./spots.js";

const LOOP_SECONDS = 4;
let asked = null; // The number of the job whose suggestion is awaited or on show.

const wish = () => ({ prompt: $("prompt").value, spots: gaussians() });
const button = (label, click) => html("button", { type: "button", click }, label);

function dismiss() {
  asked = null;
  draw();
}

function suggestion(job) {
  showSuggestion(job?.result?.spots ?? []);
  if (!job || job.status === "cancelled") return [];
  const notice = (text, ...buttons) => [html("div", { class: "notice" }, html("div", {}, ...prose(text)), ...buttons)];
  if (job.status === "running") return notice(job.note || "Working out a suggestion…", button("Cancel", () => actNow("cancel")));
  if (job.status === "failed") return notice(job.error, button("Dismiss", dismiss));
  const { spots, reference } = job.result;
  return notice(
    reference ? `The dashed spots are those of “${reference}”, fitted to yours.` : "The dashed spots stay clear of your seat.",
    button("Use them", () => (replaceSpots(spots), dismiss(), $("generate").focus())),
    button("Keep mine", () => (dismiss(), $("generate").focus())),
  );
}

onSpots(() => say($("suggest").lastChild, gaussians() ? "Suggest a correction" : "Suggest spots"));

onState(({ job }) => {
  $("add-prompt").disabled = $("suggest").disabled = $("generate").disabled = working();
  if (!$("generator").open) return;
  const ours = job?.number === asked ? job : null;
  redraw($("suggestion"), [ours?.number, ours?.status, ours?.note], () => suggestion(ours));
});

$("add-prompt").addEventListener("click", () => {
  $("seat").src = address("/picture/seat", { room: state.room });
  $("generator").showModal();
  draw();
});
$("generator-close").addEventListener("click", () => $("generator").close());
$("suggest").addEventListener("click", async () => {
  if ($("generator-form").reportValidity() && (await act("suggest", wish()))) asked = state.job.number;
  draw();
});
$("prompt").addEventListener("input", ({ target }) =>
  target.setCustomValidity(target.value.trim() ? "" : "Describe the background."),
);
$("generator-form").addEventListener("submit", (event) => {
  event.preventDefault();
  $("generator").close();
  act("generate", { ...wish(), seconds: $("moving").checked ? LOOP_SECONDS : 0, seed: Math.floor(Math.random() * 2 ** 31) });
});
