// Spend, memory, providers and transports.

import { button, card, count, dollars, figure, fill, h, list, meter, pill, sentence } from "./dom.js";
import { ask } from "./pet.js";

const body = h(".stack");
export const root = h(".page", body);

const megabytes = (kilobytes) => `${(kilobytes / 1024).toFixed(1)} MB`;
const dayName = (day) => new Date(`${day}T12:00`).toLocaleDateString([], { month: "short", day: "numeric" });

function duration(seconds) {
  const [days, hours, minutes] = [seconds / 86400, (seconds / 3600) % 24, (seconds / 60) % 60].map(Math.floor);
  return days ? `${days} d ${hours} h` : hours ? `${hours} h ${minutes} min` : `${minutes} min`;
}

// A pet whose models cost nothing is still held to its cap on tokens.
function spendChart(days, spend) {
  const inTokens = days.every(({ cost }) => !cost) && days.some(({ tokens }) => tokens);
  const [key, cap, wording] = inTokens ? ["tokens", spend.token_cap, (n) => `${count(n)} tokens`] : ["cost", spend.cap, dollars];
  const top = 1.12 * Math.max(cap, ...days.map((day) => day[key])) || 1;
  const height = (amount) => ({ height: `${(100 * amount) / top}%` });
  const bar = (day) => {
    const label = `${dayName(day.day)}: ${wording(day[key])}`;
    return h(".day", { role: "img", "aria-label": label, title: label }, day[key] > 0 && h(day[key] >= 0.9 * cap ? "i.full" : "i", { style: height(day[key]) }));
  };
  return [
    h(".chart", h(".cap", { style: height(cap) }, h("small", `Daily cap ${wording(cap)}`)), days.map(bar)),
    h(".row.apart", h("small", dayName(days[0].day)), h("small", `${wording(days.reduce((sum, day) => sum + day[key], 0))} in ${days.length} days`), h("small", "Today")),
  ];
}

function memoryChart(actors) {
  const sorted = [...actors].sort((one, other) => other.pss_kb - one.pss_kb);
  return h(".processes", sorted.map(({ role, pss_kb }) => [h("span", role), meter(role, pss_kb / sorted[0].pss_kb), h("small", megabytes(pss_kb))]));
}

const service = (name, about, state) => h("li", h(".grow", h("b", name), h("small.prose", about)), state);

export async function refresh() {
  const [status, days, plugins] = await Promise.all([ask("status"), ask("dashboard-spend"), ask("dashboard-plugins")]);
  const { spend, actors, providers } = status;
  const problems = Object.entries(status.problems);
  const transports = plugins.filter((plugin) => plugin.transport);
  fill(
    body,
    problems.length > 0 && card("Problems", problems.map(([subject, words]) => h("p.notice", h("b", `${sentence(subject)}: `), words))),
    h(
      "section.card.figures",
      figure("Spent today", dollars(spend.cost), `of ${dollars(spend.cap)}`),
      figure("Tokens today", count(spend.tokens), `of ${count(spend.token_cap)}`),
      figure("Memory", megabytes(actors.reduce((sum, actor) => sum + actor.pss_kb, 0)), `in ${actors.length} processes`),
      figure("Awake for", duration(status.uptime_seconds), `${status.waiting_messages} to answer, ${status.unsent_replies} to send`),
    ),
    h(
      ".halves",
      card("Spend per day", spendChart(days, spend)),
      h("section.card", h(".row", h("h2.grow", "Memory per process"), button("Refresh", refresh, ".slight")), memoryChart(actors)),
      card("Providers", list(providers.map(({ name, model, trouble }) => service(name, trouble || model, trouble ? pill("troubled") : pill("no trouble", "good"))), "The broker has not reported yet.")),
      card("Transports", list(transports.map(({ name, state, error, description }) => service(name, (state !== "running" && error) || description, pill(state))))),
    ),
  );
}
