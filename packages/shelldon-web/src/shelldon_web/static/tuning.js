// A scene's live settings. Only what the owner has changed is sent.

import { action, card, fill, h, toast } from "./dom.js";
import { ask } from "./pet.js";

const CAPS = { max_turns: "Turns", max_calls_per_turn: "Calls a turn", max_calls: "Calls", max_tokens: "Tokens", max_cost_usd: "Cost, in $" };
const problem = h("p.problem", { role: "alert" });
const fields = h(".stack");
let change = {}, shown;

async function apply() {
  try {
    const config = await ask("scene-config", change);
    [change, shown] = [{}, null];
    draw(config);
    toast("That counts from the next tick.");
  } catch (error) {
    fill(problem, error.message);
  }
}

export const tuning = card("Live settings", h("form.stack", { onsubmit: action(apply) }, fields, problem, h(".row", h("small.grow", "From the next tick"), h("button.primary", "Apply"))));

function note(path, value) {
  path.slice(0, -1).reduce((table, key) => (table[key] ??= {}), change)[path.at(-1)] = value;
}

const number = (value, path, attributes) =>
  h("input", { type: "number", step: "any", required: true, value, oninput: ({ target }) => note(path, target.valueAsNumber) }, attributes);

function agentRow([name, agent], profiles) {
  const at = (key) => ["agents", name, key];
  const toggle = h("input", { type: "checkbox", role: "switch", checked: agent.enabled, onchange: () => note(at("enabled"), toggle.checked) });
  const options = profiles.map((profile) => h("option", { selected: profile === agent.model_profile }, profile));
  return [
    h("label.row", toggle, name),
    agent.model_profile
      ? [
          h("select", { "aria-label": `Profile of ${name}`, onchange: ({ target }) => note(at("model_profile"), target.value) }, options),
          number(agent.tick_every, at("tick_every"), { "aria-label": `Cadence of ${name}`, step: 1, title: "It acts every so many ticks; with 0, only when called on" }),
        ]
      : [h("small", "written in code"), h("span")],
  ];
}

function draw(config) {
  if (shown === JSON.stringify(config)) return;
  shown = JSON.stringify(config);
  fill(problem);
  fill(
    fields,
    h(".cast", h("small", "Agent"), h("small", "Profile"), h("small", "Every"), Object.entries(config.agents).map((each) => agentRow(each, config.profiles))),
    h(
      ".caps",
      h("label", h("small", "Minutes a tick"), number(config.tick_minutes, ["tick_minutes"])),
      Object.entries(config.caps).map(([cap, value]) => h("label", h("small", `Cap: ${(CAPS[cap] ?? cap).toLowerCase()}`), number(value, ["caps", cap]))),
    ),
  );
}

export async function refreshTuning(isNewScene) {
  if (isNewScene) [change, shown] = [{}, null];
  const config = await ask("scene-config");
  if (!Object.keys(change).length) draw(config);
}
