// The scene on stage as it changes, and the scenarios that could follow it.

import { button, card, confirmed, count, dollars, figure, fill, h, lineForm, list, pill, sentence } from "./dom.js";
import { ask, on } from "./pet.js";
import { refreshTuning, tuning } from "./tuning.js";

const PAGE = 50;
const [heading, controls, stats, projection, ledger, scenarios] = [h(".stack.grow"), h(".row"), h(".figures"), h(".stack"), h(""), h("")];
const visit = lineForm("Speak as the visitor", "Speak as the visitor", "Say", (words) => ask("scene-say", { words }));
const stage = h(".stack", { hidden: true }, h("section.card", h(".row.top", heading, controls), stats), card("On stage", projection, visit), card("Ledger", ledger));
const events = new Map();
let view = {};

tuning.hidden = true;
export const topics = ["scene"];
export const root = h(".page.columns", stage, h(".stack", tuning, card("Scenarios", scenarios)));

const hueOf = (name) => [...name].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 360, 7);
const avatar = (name) => h("span.avatar", { "aria-hidden": "true", style: { "--hue": hueOf(name) } }, [...name][0].toUpperCase());

function drawProjection() {
  const { opening, latest, beliefs, visitor } = view.projection;
  const cast = new Set([...Object.keys(latest), ...Object.keys(beliefs), view.acting, ...view.queued].filter(Boolean));
  const actor = (name, event, belief) =>
    h(
      ".actor",
      avatar(name),
      h(
        ".grow",
        h(".row", h("b", name), name === view.acting ? pill("acting", "good") : view.queued.includes(name) && pill("next", "")),
        event ? h("p.prose", event.text) : h("small", "Has not spoken yet."),
        belief && h("small", `Believes: ${belief.text}`),
      ),
    );
  fill(
    projection,
    h("p.opening", opening),
    h(".actors", [...cast].map((name) => actor(name, latest[name], beliefs[name])), visitor.slice(-1).map((event) => actor("You", event))),
    view.asks && h("p.notice", view.asks),
  );
}

function drawLedger() {
  const newestFirst = [...events.values()].sort((one, other) => other.seq - one.seq);
  const oldest = newestFirst.at(-1)?.seq ?? 1;
  async function earlier() {
    const found = await ask("scene-ledger", { name: view.name, after: Math.max(oldest - 1 - PAGE, 0), limit: PAGE });
    found.forEach((event) => events.set(event.seq, event));
    drawLedger();
  }
  const item = ({ turn, agent, kind, text, fault }) =>
    h("li", h("span.turn", { title: "Turn" }, `${turn}`), h(".grow", h("p.prose", h("b", sentence(agent)), " ", text), h("small", [kind, fault].filter(Boolean).join(" · "))));
  fill(ledger, list(newestFirst.map(item), "Nothing has happened yet."), oldest > 1 && button("Show earlier", earlier));
}

function drawHeading() {
  async function stop() {
    if (await confirmed(`End ${view.name}?`, "The next start begins it anew. Pause keeps its place.", "End it")) await ask("scene-stop");
  }
  const isMoving = view.state === "running" || view.ticks_left > 0;
  const doing = view.slow_work?.text || (view.ticks_left > 0 && `Ticks to go: ${view.ticks_left}`);
  fill(heading, h(".row", h("h2", sentence(view.name)), pill(view.state), doing && h("small", doing)), view.reason && h("p.notice", view.reason));
  fill(
    controls,
    view.state !== "ended" && [
      button("Step", () => ask("scene-step"), ".primary"),
      isMoving ? button("Pause", () => ask("scene-pause")) : button("Resume", () => ask("scene-start", { name: view.name, ticks: 0 })),
      button("End", stop),
    ],
  );
  const { turn, events, calls, tokens, cost, fallbacks } = view.stats;
  const counts = Object.entries({ Turn: turn, Events: events, Calls: calls, Tokens: tokens, Fallbacks: fallbacks });
  fill(stats, counts.map(([label, value]) => figure(label, count(value))), figure("Cost", dollars(cost)));
}

on("scene", ({ data }) => {
  const before = view;
  view = data;
  stage.hidden = !view.name;
  tuning.hidden = visit.hidden = !view.name || view.state === "ended";
  if (!view.name) return;
  // What was kept must join up with what has come, and be of the same run.
  const [first] = view.ledger;
  const isNew = view.name !== before.name || view.projection.seq < before.projection.seq;
  if (isNew || events.get(first?.seq)?.time !== first?.time || events.size > 20 * PAGE) events.clear();
  view.ledger.forEach((event) => events.set(event.seq, event));
  drawHeading();
  drawProjection();
  drawLedger();
  // Each fails only if the scene or the connection has gone meanwhile, which shows by itself.
  if (!tuning.hidden && (isNew || !view.ticks_left)) refreshTuning(isNew).catch(() => {});
  if (isNew || view.state !== before.state) refresh().catch(() => {});
});

export async function refresh() {
  const item = ({ name, state, description, problems }) =>
    h(
      "li",
      h(".grow", h(".row", h("b", sentence(name)), state !== "ready" && pill(state)), h("small", description), problems.map((words) => h("p.problem", words))),
      state !== "broken" && !(name === view.name && view.state !== "ended") && button("Start", () => ask("scene-start", { name }), "", { "aria-label": `Start ${name}` }),
    );
  fill(scenarios, list((await ask("scene-list")).map(item), "There are no scenarios."));
}
