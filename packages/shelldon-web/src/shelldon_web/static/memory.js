// Memory: its tabs, and those of them that are small.

import { action, button, card, fill, h, lineForm, list, moment, sentence, toast } from "./dom.js";
import * as notes from "./notes.js";
import { ask } from "./pet.js";

async function change(query, parameters) {
  toast(await ask(query, parameters));
  await refresh();
}

function listTab(title, query, otherwise, item, ...above) {
  const items = h("");
  return {
    root: card(title, above, items),
    refresh: async () => fill(items, list((await ask(query)).map((each) => h("li", item(each))), otherwise)),
  };
}

const entry = (text, about) => h(".grow", h("p.prose", { dir: "auto" }, text), h("small", about));

function documentEditor(name, title, purpose) {
  let seen = "";
  const box = h("textarea", { rows: 7, "aria-label": title, dir: "auto" });
  const onsubmit = action(async () => {
    const text = box.value;
    const saved = await ask("dashboard-rewrite", { name, seen, text });
    if (box.value === text) seen = box.value = saved;
    else seen = text;
    toast(`Saved ${name}.`);
  });
  return {
    root: card(title, h("form.stack", { onsubmit }, box, h(".row", h("small.grow", `${purpose} · ${name}`), h("button", { "aria-label": `Save ${title}` }, "Save")))),
    async refresh() {
      const before = seen, text = await ask("dashboard-document", { name });
      if (box.value === before && text !== before) seen = box.value = text;
    },
  };
}

const editors = [
  documentEditor("persona.md", "Persona", "Who the pet is"),
  documentEditor("instructions.md", "Instructions", "Your standing orders"),
  documentEditor("about.md", "About you", "What the pet makes of you"),
  documentEditor("summary.md", "Summary", "The story so far"),
];

const tabs = new Map(Object.entries({
  notes,
  documents: {
    root: h(".stack", editors.map(({ root }) => root)),
    refresh: () => Promise.all(editors.map((editor) => editor.refresh())),
  },
  diary: listTab("Dream diary", "dashboard-diary", "No dreams yet. They come at night, or with /dream.", ({ text, date }) => entry(text, date)),
  reminders: listTab(
    "Reminders",
    "list-reminders",
    "There are no reminders.",
    ({ id, text, due, repeats }) => [
      entry(text, `${due}${repeats ? " · repeats" : ""}`),
      button("Cancel", () => change("cancel-reminder", { reminder_id: id }), ".slight", { "aria-label": `Cancel reminder ${id}` }),
    ],
    lineForm("New reminder", "tomorrow at 8 water the basil", "Set", (text) => change("add-reminder", { text })),
  ),
  changes: listTab("Changes", "dashboard-changes", "Nothing has changed yet.", ({ id, summary, author, time, undone, undoable }) => [
    entry(sentence(summary), `${sentence(author)} · ${moment(time)}${undone ? " · undone" : ""}`),
    undoable && button("Undo", () => change("dashboard-undo", { change_id: id }), ".slight", { "aria-label": `Undo change ${id}` }),
  ]),
}));

const links = new Map([...tabs.keys()].map((name) => [name, h("a", { href: `#memory/${name}` }, sentence(name))]));
export const root = h(".page.narrow", h("nav.tabs", { "aria-label": "Memory" }, [...links.values()]), [...tabs.values()].map((tab) => tab.root));

function showTab() {
  const wanted = location.hash.split("/")[1];
  const current = tabs.has(wanted) ? wanted : "notes";
  for (const [name, tab] of tabs) {
    tab.root.hidden = name !== current;
    links.get(name).ariaCurrent = name === current ? "true" : null;
  }
  return tabs.get(current);
}

export const refresh = () => showTab().refresh();
addEventListener("hashchange", showTab);
showTab();
