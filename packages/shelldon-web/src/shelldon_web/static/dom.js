// Building the page. Strings only ever become text nodes, so nothing that anyone says can become markup.

function build(node, parts) {
  for (const part of parts.flat(Infinity)) {
    if (part instanceof Node || typeof part === "string") node.append(part);
    else if (part && typeof part === "object") {
      for (const [name, value] of Object.entries(part)) {
        if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
        else if (name === "style") Object.entries(value).forEach((pair) => node.style.setProperty(...pair));
        else if (name === "value") node.value = value;
        else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
      }
    }
  }
  return node;
}

// As in h("p.quiet", { title }, "words"). Anything falsy is left out.
export function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag || "div");
  if (classes.length) node.className = classes.join(" ");
  return build(node, parts);
}

// Keeps the keyboard's place, if a control of the same name is still there.
export function fill(node, ...parts) {
  const nameOf = (control) => control.getAttribute("aria-label") ?? control.textContent;
  const had = node.contains(document.activeElement) && nameOf(document.activeElement);
  node.replaceChildren();
  build(node, parts);
  if (had) [...node.querySelectorAll("button, input")].find((control) => nameOf(control) === had)?.focus();
}

let toastTimer;
export function toast(text, isError = false) {
  const node = document.getElementById("toast");
  fill(node, h(isError ? "p.failed" : "p", text));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(node), Math.min(4000 + 40 * text.length, 20000));
}

// An event handler that cannot run twice at once, and whose failure is shown.
export const action = (work) => async (event) => {
  event.preventDefault();
  const node = event.currentTarget;
  if (node.ariaBusy) return;
  node.ariaBusy = "true";
  try {
    await work(node);
  } catch (error) {
    toast(error.message, true);
  }
  node.ariaBusy = null;
};

export const button = (label, work, kind = "", attributes = {}) =>
  h(`button${kind}`, { type: "button", onclick: action(work) }, attributes, label);

// One line to type, and a button that sends it.
export function lineForm(label, placeholder, verb, work) {
  const input = h("input", { "aria-label": label, placeholder, required: true, autocomplete: "off" });
  const onsubmit = action(async () => {
    await work(input.value);
    input.value = "";
  });
  return h("form.line", { onsubmit }, input, h("button.primary", verb));
}

export function confirmed(question, detail, verb) {
  const dialog = h(
    "dialog.card",
    { "aria-label": question },
    h("h2", question),
    h("p.prose", detail),
    h(".row.end", button("Cancel", () => dialog.close()), button(verb, () => dialog.close("yes"), ".danger")),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    }),
  );
}

const TONES = { running: "good", off: "", ready: "", ended: "", paused: "warn", troubled: "warn", restarting: "warn", "needs-setup": "warn" };
export const pill = (state, tone = TONES[state] ?? "bad") => h(tone ? `span.pill.${tone}` : "span.pill", state.replace("-", " "));
export const card = (title, ...parts) => h("section.card", h("h2", title), parts);
export const empty = (words) => h("p.empty", words);
export const list = (items, otherwise) => (items.length ? h("ul.list", items) : empty(otherwise));
export const figure = (label, value, note) => h(".figure", h("span", label), h("strong", value), note && h("small", note));
export const meter = (label, fraction) =>
  h(".meter", { role: "meter", "aria-label": label, "aria-valuenow": Math.round(100 * fraction) }, h("i", { style: { width: `${100 * Math.min(fraction, 1)}%` } }));

export const count = (number) => number.toLocaleString("en");
export const dollars = (amount) => `$${amount.toFixed(amount && amount < 0.01 ? 4 : 2)}`;
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export function moment(seconds) {
  const time = new Date(seconds * 1000);
  const day = time.toDateString() === new Date().toDateString() ? {} : { dateStyle: "medium" };
  return time.toLocaleString([], { timeStyle: "short", ...day });
}
