// The talk: history from the pet, and then each message as it comes.

import { composer, thumbnail } from "./composer.js";
import { button, fill, h, moment, toast } from "./dom.js";
import { markdown } from "./markdown.js";
import { ask, isConnected, on, send } from "./pet.js";
import { isForVault, keep, sendNext, unsent } from "./unsent.js";

const MOST_BUBBLES = 500, SILENCE_MS = 12000, JUST_NOW_MS = 2000;
const log = h(".log", { role: "log", "aria-label": "Chat" });
const draft = h(".bubble.pet.draft", { hidden: true, "aria-hidden": "true" });
// Reversed in the style sheet, so that it stays at its end unless the owner scrolls away.
const scroller = h(".scroller", { tabindex: 0 }, h("", log, draft));
const bubbles = new Map();
let loaded = false, silence, newest, erased;

export const chat = h("section.card.chat", scroller, composer(say));

function add({ id, by_pet, text, verbatim, choices = [], files = [], time = Date.now() / 1000 }) {
  if (bubbles.has(id)) return;
  const choose = (choice) => (row.remove(), say(choice.command, []));
  const row = choices.length && h(".row", choices.map((choice, place) => button(choice.label, () => choose(choice), place ? "" : ".primary")));
  const words = by_pet && !verbatim ? markdown(text) : text && h("p", { dir: "auto" }, isForVault(text) ? "/vault •••" : text);
  const bubble = h(by_pet ? ".bubble.pet" : ".bubble.own", { title: moment(time) }, files.map(thumbnail), words, row);
  bubble.classList.toggle("unsent", unsent.has(id));
  if (id) bubbles.set(id, bubble);
  log.append(bubble);
  if (log.childElementCount > MOST_BUBBLES) log.firstChild.remove();
  if (bubbles.size > MOST_BUBBLES) bubbles.delete(bubbles.keys().next().value);
}

function say(text, files) {
  newest = null;
  add(keep(text, files));
  scroller.scrollTop = 0;
  sendNext();
}

// The pet says every few seconds that it is still thinking, and says nothing if it stops.
function showDraft(text) {
  if (text || draft.hidden) fill(draft, text ? markdown(text) : h(".dots", h("i"), h("i"), h("i")));
  draft.hidden = false;
  clearTimeout(silence);
  silence = setTimeout(() => (draft.hidden = true), SILENCE_MS);
}

async function loadTalk() {
  const talk = await ask("dashboard-talk", { channel: "web" }).catch((error) => void (isConnected() && toast(error.message, true)));
  if (!talk) return;
  // History has no reply to a command, nor one that was on its way.
  const justCome = newest && Date.now() - newest.came < JUST_NOW_MS && talk.every(({ text }) => text !== newest.text);
  fill(log);
  bubbles.clear();
  [...talk, ...(justCome ? [newest] : []), ...unsent.values()].forEach(add);
  loaded = true;
}

// What is forgotten, or put in the vault, leaves the screen too.
on("news", ({ data }) => {
  if (loaded && data.erased && data.erased !== erased) loadTalk();
  erased = data.erased;
});
on("open", async () => {
  if (!loaded) await loadTalk();
  send("listen");
  sendNext();
});
on("said", ({ id, text, files }) => add({ id, text: text || (files ? "(a file)" : "") }));
on("stored", ({ id }) => bubbles.get(id)?.classList.remove("unsent"));
on("typing", () => showDraft(""));
on("draft", ({ text }) => showDraft(text));
on("close", () => (draft.hidden = true));
on("message", (message) => {
  draft.hidden = true;
  add((newest = { ...message, by_pet: true, came: Date.now() }));
  send("shown", { id: message.id });
});
