// The panel, the mood and the chat.

import { chat } from "./chat.js";
import { fill, h, meter, sentence } from "./dom.js";
import { on } from "./pet.js";

const screen = h("img", { alt: "" });
const mood = h("section.card.mood");

export const topics = ["panel"];
export const root = h(".home", h("aside", h(".device", h(".screen", screen)), mood), chat);

on("panel", ({ data }) => {
  screen.src = `data:image/png;base64,${data.png}`;
  screen.alt = `The panel: ${data.expression}. ${data.caption ?? ""}`.trim();
});
// A whole number of the screen's pixels for each of the panel's keeps its lines even.
function fit() {
  const room = screen.parentNode.clientWidth * devicePixelRatio;
  const whole = Math.floor(room / screen.naturalWidth) * screen.naturalWidth;
  screen.style.width = whole > 0.8 * room ? `${whole / devicePixelRatio}px` : "100%";
  screen.style.imageRendering = whole > 0.8 * room ? "pixelated" : "auto";
}
screen.onload = fit;
addEventListener("resize", fit);

on("news", ({ data: { mood: { expression, valence, arousal, energy } } }) => {
  const gauge = (label, fraction) => h(".gauge", h("span", label), meter(label, fraction));
  fill(mood, h("h2", sentence(expression)), gauge("Cheer", (valence + 1) / 2), gauge("Buzz", arousal), gauge("Energy", energy));
});
