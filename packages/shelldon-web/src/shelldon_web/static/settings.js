// A form for a plugin's settings, from their JSON Schema. The pet parses and checks what is typed.

import { action, fill, h, sentence } from "./dom.js";

const kindsOf = (schema) => (schema.anyOf ?? [schema]).map((option) => option.type);
const isPlain = (item) => typeof item === "number" || (typeof item === "string" && /^[^\s,[]([^,]*[^\s,])?$/.test(item));

function asText(value) {
  if (value == null) return "";
  if (Array.isArray(value) && value.every(isPlain)) return value.join(", ");
  return typeof value === "object" ? JSON.stringify(value, null, 2) : `${value}`;
}

// With a function that reads it. An empty one stands for the default.
function controlFor({ schema, value, hidden, required }) {
  const now = value ?? schema.default;
  if (schema.type === "boolean") {
    const toggle = h("input", { type: "checkbox", role: "switch", checked: Boolean(now) });
    return [toggle, () => `${toggle.checked}`];
  }
  let control;
  if (schema.enum && !hidden) {
    const options = [...new Set([asText(now), ...schema.enum.map(asText)])];
    control = h("select", options.map((option) => h("option", option)));
  } else {
    const kinds = kindsOf(schema);
    const placeholder = hidden ? "Hidden. Type to replace it." : required ? "Required" : asText(schema.default);
    const isTable = kinds.includes("object") || asText(value).includes("\n");
    control = h(isTable ? "textarea.code" : "input", { value: asText(value), placeholder, rows: isTable && 4, autocomplete: "off", autocapitalize: "off", spellcheck: "false" });
  }
  return [control, () => control.value];
}

function hintFor({ schema }) {
  const bounds = [schema.minimum != null && `from ${schema.minimum}`, schema.maximum != null && `up to ${schema.maximum}`];
  const form = { array: "a list, with commas", object: "JSON" }[schema.type];
  return sentence([schema.description?.split("\n")[0], bounds.filter(Boolean).join(" "), form].filter(Boolean).join("; "));
}

// `save` takes the texts that have changed, and returns what is wrong with each.
export function settingsForm(plugin, save) {
  const fields = plugin.fields.map((field) => {
    const [control, read] = controlFor(field);
    const id = `setting-${plugin.name}-${field.key}`;
    const problem = h("p.problem", { id: `${id}-problem` });
    control.id = id;
    control.setAttribute("aria-describedby", problem.id);
    const node = h(".field", h("label", { for: id }, field.key), control, h("small", hintFor(field)), problem);
    return { key: field.key, advanced: field.schema.advanced, control, read, first: read(), problem, node };
  });
  const general = h("p.problem", { role: "alert" });
  const nodes = (advanced) => fields.filter((field) => Boolean(field.advanced) === advanced).map(({ node }) => node);
  const more = nodes(true).length > 0 && h("details", h("summary", "Advanced"), h(".stack", nodes(true)));

  const onsubmit = action(async () => {
    const typed = Object.fromEntries(fields.filter(({ read, first }) => read() !== first).map(({ key, read }) => [key, read()]));
    const problems = new Map(Object.entries(await save(typed)));
    for (const field of fields) {
      fill(field.problem, sentence(problems.get(field.key) ?? ""));
      field.control.ariaInvalid = problems.has(field.key) ? "true" : null;
      if (!problems.size) field.first = typed[field.key] ?? field.first;
    }
    fill(general, problems.size > 0 && `${problems.get("") ?? ""} Nothing was changed.`.trim());
    const faulty = fields.find(({ key }) => problems.has(key));
    if (faulty?.advanced) more.open = true;
    faulty?.control.focus();
  });
  const form = h("form.stack", { onsubmit }, nodes(false), more, h(".row", h(".grow", general), h("button.primary", "Save")));
  return { form, isEdited: () => fields.some(({ read, first }) => read() !== first) };
}
