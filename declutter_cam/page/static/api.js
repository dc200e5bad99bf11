// Talking to the filter. Every reply carries the whole state, and the page is drawn from that alone.

import { $, say, toast } from "./dom.js";

const POLL_MS = 600;
const token = new URLSearchParams(location.search).get("token");
const listeners = [];
let turn = 0;
let queue = Promise.resolve();

export let state = null;
export let connected = true;

export const address = (path, query = {}) =>
  `${path}?${new URLSearchParams([...Object.entries(query).filter(([, value]) => value != null), ["token", token]])}`;
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const working = () => state.job?.status === "running";
export const onState = (listener) => listeners.push(listener);

export function draw() {
  if (state) for (const listener of listeners) listener(state);
}

/** Runs `step` over and over while the tab can be seen. A hidden tab costs nothing, and lets the camera rest. */
export async function whileVisible(ms, step) {
  for (;;) {
    if (document.hidden) {
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    }
    await Promise.all([step().catch(console.debug), sleep(ms)]);
  }
}

async function request(path, query, body) {
  const reply = await fetch(address(path, { ...query, heat: $("heat").checked || null }), body && { method: "POST", body });
  if (reply.ok) return reply.json();
  throw new Error(reply.status === 400 ? (await reply.json()).error : await reply.text());
}

/** Resolves to whether it worked. */
export async function send(path, query, body) {
  try {
    state = await request(path, query, body);
    turn += 1;
    return true;
  } catch (error) {
    toast(error instanceof TypeError ? "declutter-cam is not answering." : error.message, { failed: true });
    return false;
  } finally {
    draw();
  }
}

export const actNow = (action, fields = {}) => send(`/do/${action}`, {}, JSON.stringify(fields));

/** Actions reach the filter in the order in which they were made. */
export const act = (action, fields) => (queue = queue.then(() => actNow(action, fields)));

export async function undoable(text, action, fields) {
  if (await act(action, fields)) toast(text, { undo: () => act("undo") });
}

/** Ties a range to an action: live while it moves, saved when it is let go. Returns the way to set it. */
export function slider(input, action, fields, caption) {
  const reading = input.parentElement.querySelector("span");
  let waiting = null;
  let pending = 0;
  let held = false;

  function paint() {
    say(reading, caption(input.valueAsNumber));
    input.setAttribute("aria-valuetext", reading.textContent);
    input.style.setProperty("--filled", `${input.valueAsNumber * 100}%`);
  }

  function moved(event) {
    paint();
    const queued = waiting !== null;
    waiting = { ...fields(), value: input.valueAsNumber, moving: event.type === "input" };
    if (queued) return; // Only the newest position is worth sending.
    pending += 1;
    queue = queue.then(async () => {
      const latest = waiting;
      waiting = null;
      await actNow(action, latest);
      pending -= 1;
    });
  }

  input.addEventListener("input", moved);
  input.addEventListener("change", moved);
  input.addEventListener("pointerdown", () => (held = true));
  for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => (held = false));
  return (value) => {
    if (!held && !pending) input.value = value;
    paint();
  };
}

export function connect() {
  whileVisible(POLL_MS, async () => {
    const asked = turn;
    const fresh = await request("/state").catch(() => null);
    connected = fresh !== null;
    if (fresh && asked === turn) state = fresh; // An action's reply is newer than a poll that it overtook.
    draw();
  });
}
