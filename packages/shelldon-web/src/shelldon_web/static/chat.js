// The talk: history from the pet, and then each message as it comes.

import { composer, thumbnail } from "./composer.js";
import { button, fill, h, moment, toast } from "./dom.js";
import { markdown } from "./markdown.js";
import { ask, isConnected, on, send } from "./pet.js";
import { isForVault, keep, sendNext, unsent } from "./unsent.js";

const CHANNEL = "web", MOST_BUBBLES = 500, SILENCE_MS = 12000, JUST_NOW_MS = 2000;
const log = h(".log", { role: "log", "aria-label": "Chat" });
const draft = h(".bubble.pet.draft", { hidden: true, "aria-hidden": "true" });
// Reversed in the style sheet, so that it stays at its end unless the owner scrolls away.
const scroller = h(".scroller", { tabindex: 0 }, h("", log, draft));
const bubbles = new Map();
// What shows, and has not been met in history yet.
let live = [];
let loaded = false, lastRemark = 0, reading = Promise.resolve(), silence, newest, erased;

export const chat = h("section.card.chat", scroller, composer(say));

function add({ id, remark, by_pet = false, text, verbatim, choices = [], files = [], time = Date.now() / 1000 }) {
  if (bubbles.has(id)) return;
  if (remark) lastRemark = remark;
  else live = [...live.slice(-MOST_BUBBLES), { by_pet, text, choices }];
  const choose = (choice) => (row.remove(), scroller.focus(), say(choice.command, []));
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

// One reading at a time, since each goes on from the last.
const inTurn = (work) => (reading = reading.then(work).catch((error) => isConnected() && toast(error.message, true)));

async function loadTalk() {
  const talk = await ask("dashboard-talk", { channel: CHANNEL });
  // History has no reply to a command, nor one that was on its way.
  const justCome = newest && Date.now() - newest.came < JUST_NOW_MS && talk.every(({ text }) => text !== newest.text);
  fill(log);
  bubbles.clear();
  [live, lastRemark] = [[], 0];
  [...talk, ...(justCome ? [newest] : []), ...unsent.values()].forEach(add);
  loaded = true;
}

// Adds what was said elsewhere. What was said here came by itself, unless this page was away.
async function catchUp({ wasAway }) {
  for (const each of await ask("dashboard-talk", { channel: CHANNEL, after: lastRemark })) {
    if (each.remark) {
      const isSame = ({ by_pet, text }) => by_pet === each.by_pet && text === each.text;
      const place = [CHANNEL, ""].includes(each.channel) ? live.findIndex(isSame) : -1;
      if (place >= 0) live.splice(place, 1);
      else if (wasAway || each.channel !== CHANNEL) add(each);
      lastRemark = each.remark;
    } else if (wasAway && !(each.choices && live.some(({ choices }) => choices[0]?.command === each.choices[0].command))) {
      add(each);
    }
  }
}

// What is forgotten, or put in the vault, leaves the screen too.
on("news", ({ data }) => {
  if (loaded && data.erased && data.erased !== erased) inTurn(loadTalk);
  inTurn(() => loaded && data.last_remark > lastRemark && catchUp({ wasAway: false }));
  erased = data.erased;
});
on("open", async () => {
  await inTurn(() => (loaded ? catchUp({ wasAway: true }) : loadTalk()));
  send("listen");
  sendNext();
  inTurn(() => loaded && catchUp({ wasAway: true })); // Another page may have taken a reply in between.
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
