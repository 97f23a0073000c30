// Searching, adding, rewording and forgetting notes.

import { action, button, card, confirmed, count, fill, h, lineForm, list, moment, toast } from "./dom.js";
import { ask } from "./pet.js";

const PAGE = 50, MOST = 1000;
const search = h("input", { type: "search", "aria-label": "Search memory", placeholder: "Search notes and past talk", oninput });
const results = h("");
let limit = PAGE, timer, shown;

export const root = h(
  ".stack",
  card("Add a note", lineForm("New note", "I take my tea black", "Remember", (text) => change("memory-remember", { text }))),
  card("Notes", search, results),
);

function oninput() {
  clearTimeout(timer);
  limit = PAGE;
  timer = setTimeout(() => refresh().catch((error) => toast(error.message, true)), 200);
}

async function change(query, parameters) {
  toast(await ask(query, parameters));
  await (query === "dashboard-reword" ? redraw() : refresh());
}

function edit(item, note) {
  const box = h("textarea", { rows: 2, "aria-label": "Note", value: note.text, required: true });
  function cancel() {
    const restored = noteItem(note);
    item.replaceWith(restored);
    restored.querySelector("button").focus();
  }
  const onsubmit = action(() => change("dashboard-reword", { note_id: note.id, text: box.value }));
  const onkeydown = ({ key }) => key === "Escape" && cancel();
  fill(item, h("form.stack.grow", { onsubmit, onkeydown }, box, h(".row.end", button("Cancel", cancel), h("button.primary", "Save"))));
  box.focus();
}

function noteItem(note) {
  async function forget() {
    if (await confirmed("Forget this for good?", `${note.text}\n\nThe messages that it came from go too. This cannot be undone.`, "Forget")) {
      await change("memory-forget", { text: `#${note.id}` });
    }
  }
  const about = [note.section, note.file || "unconfirmed", note.date].filter(Boolean).join(" · ");
  const item = h(
    "li",
    h(".grow", h("p.prose", { dir: "auto" }, note.text), h("small", about)),
    button("Edit", () => edit(item, note), ".slight", { "aria-label": `Edit note ${note.id}` }),
    button("Forget", forget, ".slight", { "aria-label": `Forget note ${note.id}` }),
  );
  return item;
}

async function redraw({ unlessEditing } = {}) {
  const words = search.value;
  const { notes, total, messages } = await ask("dashboard-search", { words, limit });
  if (words !== search.value || (unlessEditing && results.querySelector("form"))) return;
  // Drawing the same again would take the keyboard's focus away.
  const found = JSON.stringify([words, notes, total, messages]);
  if (unlessEditing && found === shown) return;
  shown = found;
  const more = () => ((limit = Math.min(2 * limit, MOST)), redraw());
  const said = ({ text, by_pet, time }) => h("li", h(".grow", h("p.prose", { dir: "auto" }, text), h("small", `${by_pet ? "The pet" : "You"} · ${moment(time)}`)));
  fill(
    results,
    list(notes.map(noteItem), words ? "No note has all of those words." : "No notes yet. Tell the pet about yourself."),
    total > notes.length && h(".row", h("small.grow", `The newest ${count(notes.length)} of ${count(total)}`), limit < MOST && button("Show more", more)),
    messages.length > 0 && [h("h3", "In past talk"), list(messages.map(said))],
  );
}

export const refresh = () => redraw({ unlessEditing: true });
