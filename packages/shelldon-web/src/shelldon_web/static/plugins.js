// A card for each plugin. Cards stay while their plugin does, so that news disturbs no typing.

import { confirmed, empty, fill, h, pill, toast } from "./dom.js";
import { ask, isConnected } from "./pet.js";
import { settingsForm } from "./settings.js";

const OURSELVES = "web";
const shelf = h(".shelf");
const cards = new Map();

export const root = h(".page.narrow", shelf, h("p.empty", "Add more with ", h("code", "shelldon plugins install"), ". Secrets are set with ", h("code", "shelldon plugins configure"), "."));

async function change(name, parameters) {
  const problems = await ask("dashboard-change-plugin", { name, ...parameters }).catch((error) => {
    if (name !== OURSELVES || isConnected()) throw error;
    return {}; // The dashboard has restarted or ended, as it was asked to.
  });
  if (isConnected()) await refresh().catch(() => {});
  return problems;
}

function pluginCard(name) {
  let settings, fields, switching = false, isOn;
  const toggle = h("input", { type: "checkbox", role: "switch", "aria-label": `${name} is on`, onchange });
  const [state, about, formPlace] = [h(".row.grow"), h(".stack"), h("")];
  const details = h("details", { ontoggle }, h("summary", "Settings"), formPlace);

  // Nothing is known of a plugin that is off until its code is read, which waits for this.
  async function ontoggle() {
    if (!details.open || isOn || settings) return;
    fill(formPlace, empty("Reading its settings…"));
    const words = await ask("dashboard-describe-plugin", { name }).then(refresh).then(() => "It has no settings.", (error) => error.message);
    if (!settings) fill(formPlace, empty(words));
  }

  async function onchange() {
    const on = toggle.checked;
    switching = toggle.ariaBusy = true;
    if (on || name !== OURSELVES || (await confirmed("Switch the dashboard off?", "To bring it back, run: shelldon web", "Switch off"))) {
      const problems = await change(name, { on }).catch((error) => ({ "": error.message }));
      if (problems[""]) toast(problems[""], true);
      else isOn = on;
    }
    [switching, toggle.ariaBusy, toggle.checked] = [false, null, isOn];
  }

  async function save(typed) {
    const problems = await change(name, { typed });
    if (!Object.keys(problems).length) toast(`Saved the settings of ${name}.`);
    return problems;
  }

  function update(plugin) {
    isOn = plugin.state !== "off";
    if (!switching) toggle.checked = isOn;
    fill(state, h("h2", name), h("small", plugin.version), pill(plugin.state));
    fill(
      about,
      h("p.quiet", plugin.description),
      plugin.claims.length > 0 && h(".row", plugin.claims.map((claim) => h("span.chip", claim))),
      plugin.error && h("p.notice", plugin.state === "running" ? `Last error: ${plugin.error}` : plugin.error),
    );
    details.hidden = isOn && !plugin.fields.length;
    if (plugin.fields.length > 0 && fields !== JSON.stringify(plugin.fields) && !settings?.isEdited() && !formPlace.contains(document.activeElement)) {
      [fields, settings] = [JSON.stringify(plugin.fields), settingsForm(plugin, save)];
      fill(formPlace, settings.form);
    }
  }

  return { node: h("section.card", { "aria-label": name }, h(".row", state, toggle), about, details), update };
}

export async function refresh() {
  const plugins = await ask("dashboard-plugins");
  // Those that are on come first, but no card moves once it shows.
  const place = ({ name, state }) => (cards.has(name) ? [...cards.keys()].indexOf(name) : cards.size + (state === "off"));
  const nodes = plugins.sort((one, other) => place(one) - place(other)).map((plugin) => {
    if (!cards.has(plugin.name)) cards.set(plugin.name, pluginCard(plugin.name));
    cards.get(plugin.name).update(plugin);
    return cards.get(plugin.name).node;
  });
  const wanted = [...new Set(nodes)];
  if (wanted.length !== shelf.childElementCount || wanted.some((node, place) => node !== shelf.children[place])) fill(shelf, wanted);
}
