// Which page shows, and keeping it fresh. A page has a `root`, and may have `topics` and `refresh`.

import { h, sentence, toast } from "./dom.js";
import * as health from "./health.js";
import * as home from "./home.js";
import * as memory from "./memory.js";
import { connect, isConnected, on, watch } from "./pet.js";
import * as plugins from "./plugins.js";
import * as scenes from "./scenes.js";

const pages = new Map(Object.entries({ home, memory, scenes, plugins, health }));
const byId = (id) => document.getElementById(id);
let current, petName = "shelldon", unread = 0, refreshing = false, stale = false;

async function refresh() {
  stale = true;
  if (refreshing) return;
  refreshing = true;
  while (stale && isConnected() && !document.hidden) {
    stale = false;
    await pages.get(current).refresh?.().catch((error) => isConnected() && toast(error.message, true));
  }
  refreshing = false;
}

function entitle() {
  document.title = `${unread ? `(${unread}) ` : ""}${current === "home" ? "" : `${sentence(current)} · `}${petName}`;
}

function show() {
  const wanted = location.hash.slice(1).split("/")[0];
  current = pages.has(wanted) ? wanted : "home";
  for (const [name, page] of pages) {
    page.root.hidden = name !== current;
    document.querySelector(`nav a[href="#${name}"]`).ariaCurrent = name === current ? "page" : null;
  }
  if (current === "home" && !document.hidden) unread = 0;
  watch(document.hidden ? [] : ["news", ...(pages.get(current).topics ?? [])]);
  entitle();
  refresh();
}

function showConnection(words, tone) {
  Object.assign(byId("connection"), { textContent: words, className: `pill ${tone}` });
}

on("open", () => showConnection("Connected", "good"));
on("close", () => byId("connection").matches(".bad") || showConnection("Reconnecting", "warn"));
on("signed-out", () => showConnection("Signed out: run shelldon web", "bad"));
on("trouble", ({ text }) => toast(text, true));
on("news", ({ data }) => {
  byId("pet-name").textContent = petName = data.name;
  Object.assign(byId("problem-count"), { textContent: data.problems, hidden: !data.problems });
  entitle();
  refresh();
});
on("message", ({ text }) => {
  unread += current !== "home" || document.hidden;
  if (current !== "home") toast(`${petName}: ${text.length > 200 ? `${text.slice(0, 200)}…` : text}`);
  entitle();
});

for (const [name, page] of pages) {
  page.root.prepend(h("h1.unseen", sentence(name)));
  document.querySelector("main").append(page.root);
}
addEventListener("hashchange", show);
document.addEventListener("visibilitychange", show);
show();
connect();
