// Where the owner types, with a menu of commands, and pictures by button, paste or drop.

import { button, fill, h, toast } from "./dom.js";
import { on } from "./pet.js";

const MOST_FILES = 10, MOST_BYTES = 5 * 1024 * 1024, MOST_CHARACTERS = 100000;
const LONGEST_SIDE = 1568, SMALL_BYTES = 500 * 1024;

export const thumbnail = (file) =>
  /^image\/(png|jpeg|gif|webp)$/.test(file.mime)
    ? h("img", { src: `data:${file.mime};base64,${file.data}`, alt: file.name })
    : h("span.chip", file.name);

// A phone's photo is larger than the pet takes, and than a model looks at.
async function shrunk(file) {
  const picture = file.type.startsWith("image/") && file.size > SMALL_BYTES && (await createImageBitmap(file).catch(() => null));
  if (!picture) return file;
  const scale = Math.min(1, LONGEST_SIDE / Math.max(picture.width, picture.height));
  const canvas = h("canvas", { width: Math.ceil(picture.width * scale), height: Math.ceil(picture.height * scale) });
  const pen = canvas.getContext("2d");
  pen.fillStyle = "white";
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.drawImage(picture, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.85));
}

const base64 = (blob) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",").at(-1));
    reader.onerror = reject;
    reader.readAsDataURL(blob);
  });

export function composer(say) {
  let files = [], commands = [];
  const tray = h(".tray");
  const menu = h(".menu");
  const picker = h("input", { type: "file", multiple: true, hidden: true, onchange: () => attach(picker.files).then(() => (picker.value = "")) });
  const box = h("textarea", { rows: 1, "aria-label": "Message", placeholder: "Say something", dir: "auto", oninput: redraw, onkeydown, onpaste });

  async function attach(chosen) {
    for (const file of [...chosen]) {
      const blob = await shrunk(file);
      if (files.length >= MOST_FILES || files.reduce((sum, each) => sum + each.size, blob.size) > MOST_BYTES) {
        toast(`${file.name} does not fit: a message takes ${MOST_FILES} files and ${MOST_BYTES >> 20} MB.`, true);
      } else {
        await base64(blob).then(
          (data) => files.push({ name: file.name, mime: blob.type, size: blob.size, data }),
          () => toast(`${file.name} cannot be read.`, true),
        );
      }
    }
    redraw();
  }

  function redraw() {
    box.style.height = "auto";
    box.style.height = `${box.scrollHeight + 2}px`;
    const remove = (file) => ((files = files.filter((each) => each !== file)), redraw());
    fill(tray, files.map((file) => button([thumbnail(file), "×"], () => remove(file), "", { "aria-label": `Remove ${file.name}` })));
    const begun = /^\/[\w-]*$/.test(box.value) ? commands.filter(({ name }) => `/${name}`.startsWith(box.value)) : [];
    const choose = (name) => ((box.value = `/${name} `), box.focus(), redraw());
    fill(menu, begun.map(({ name, summary }) => button([h("b", `/${name}`), " ", summary], () => choose(name))));
  }

  function onkeydown(event) {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) onsubmit(event);
    else if (event.key === "Escape") fill(menu);
    else if (event.key === "Tab" && !event.shiftKey && menu.firstChild) {
      event.preventDefault();
      menu.firstChild.click();
    }
  }

  function onpaste({ clipboardData }) {
    if (!clipboardData.getData("text")) attach(clipboardData.files);
  }

  function ondrop(event) {
    if (event.dataTransfer.files.length) event.preventDefault();
    attach(event.dataTransfer.files);
  }

  function onsubmit(event) {
    event.preventDefault();
    if (box.value.length > MOST_CHARACTERS) return toast("That is over 100,000 characters. Send it in parts.", true);
    if (box.value.trim() || files.length) say(box.value.trim(), files);
    [box.value, files] = ["", []];
    redraw();
  }

  on("commands", (news) => (commands = news.commands));
  return h(
    "form.composer",
    { onsubmit, ondrop, ondragover: (event) => event.preventDefault() },
    menu,
    tray,
    h(".row", button("+", () => picker.click(), ".attach", { "aria-label": "Attach a picture or a file" }), picker, box, h("button.primary", "Send")),
  );
}
