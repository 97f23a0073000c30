// What the owner has said and the pet has not stored yet. It outlives the socket, and a reload too.

import { on, send } from "./pet.js";

const PREFIX = "unsent ";
export const unsent = new Map();
export const isForVault = (text) => /^\s*\/vault/i.test(text);
let inFlight;

// Storage may be full or forbidden. The message is then kept only while the page is open.
function withStorage(work) {
  try {
    work(localStorage);
  } catch {}
}

// One at a time, which keeps their order and any backlog within the pet's rate.
export function sendNext() {
  const [next] = unsent.values();
  if (next && inFlight !== next.id) send("say", next);
  inFlight = next?.id;
}

export function keep(text, files) {
  const id = `${Date.now()}-${performance.now().toFixed(3).padStart(16, "0")}-${crypto.getRandomValues(new Uint32Array(1))}`;
  const message = { id, text, files };
  unsent.set(id, message);
  if (!isForVault(text)) withStorage((storage) => storage.setItem(PREFIX + id, JSON.stringify(message)));
  return message;
}

on("open", () => (inFlight = null));
on("stored", ({ id }) => {
  unsent.delete(id);
  withStorage((storage) => storage.removeItem(PREFIX + id));
  sendNext();
});
addEventListener("beforeunload", (event) => unsent.size && event.preventDefault());

withStorage((storage) => {
  for (const key of Object.keys(storage).filter((key) => key.startsWith(PREFIX)).sort()) {
    unsent.set(key.slice(PREFIX.length), JSON.parse(storage.getItem(key)));
  }
});
