// A model's Markdown as nodes. HTML in it stays text, and an image becomes a link, so nothing is loaded.

import { h } from "./dom.js";

const DEEPEST = 8;
// Each span is bounded, so that unclosed marks cannot make a long text slow.
const INLINE = new RegExp(
  [
    /\\(?<escaped>[\\`*_~[\]()#|>!-])/,
    /(?<ticks>`{1,3})(?<code>[^`].{0,2000}?)\k<ticks>/,
    /!?\[(?<label>[^[\]\n]{0,300})\]\((?<target>(?:[^\s()]|\([^\s()]{0,200}\)){1,2000})\)/,
    /(?<address>https?:\/\/[^\s<>]{0,2000}[^\s<>.,;:!?)'"*_])/,
    /\*\*\*(?<both>[^\s*](?:.{0,1000}?[^\s*])??)\*\*\*/,
    /(?<![A-Za-z0-9])\*\*(?<strong>\S(?:.{0,1000}?\S)??)\*\*(?!\*)/,
    /(?<![\w*])(?<mark>[*_])(?<em>[^\s*_](?:.{0,1000}?[^\s*_])??)\k<mark>(?![\w*])/,
    /~~(?<del>\S(?:.{0,1000}?\S)??)~~/,
  ].map((part) => part.source).join("|"),
  "g",
);
const FENCE = /^\s*(```+|~~~+)[^`]*$/;
const HEADING = /^(#{1,6})\s+(.*)/;
const ITEM = /^(\s*)(?:[-*+]|(\d{1,9})[.)])\s+(.*)/;
const RULE = /^\s*([-*_])(?: ?\1){2,}\s*$/;
const QUOTE = /^\s*> ?/;
const isTable = (lines, at) => lines[at].includes("|") && /^[\s|:-]+$/.test(lines[at + 1] ?? "") && /-/.test(lines[at + 1]) && /\|/.test(lines[at + 1]);

const link = (href, ...words) => h("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, words);

function span({ 0: whole, groups: found }, depth) {
  if (found.escaped) return found.escaped;
  if (found.code) return h("code", found.code);
  if (found.address) return link(found.address, found.address);
  if (found.target) return /^(https?:\/\/|mailto:)/i.test(found.target) ? link(found.target, found.label || found.target) : whole;
  if (found.both) return h("strong", h("em", inline(found.both, depth + 1)));
  const tag = ["strong", "em", "del"].find((name) => found[name]);
  return h(tag, inline(found[tag], depth + 1));
}

function inline(text, depth) {
  const nodes = [];
  let at = 0;
  for (const match of depth < DEEPEST ? text.matchAll(INLINE) : []) {
    nodes.push(text.slice(at, match.index), span(match, depth));
    at = match.index + match[0].length;
  }
  return [...nodes, text.slice(at)];
}

function blocks(lines, depth) {
  if (depth > DEEPEST) return h("p", lines.join("\n"));
  const nodes = [];
  let at = 0, found;
  const takeWhile = (belongs) => {
    const start = at;
    while (at < lines.length && belongs(lines[at])) at++;
    return lines.slice(start, at);
  };
  const row = (line, tag) => h("tr", line.trim().replace(/^\||\|$/g, "").split(/(?<!\\)\|/).map((cell) => h(tag, inline(cell.trim(), depth))));

  while (at < lines.length) {
    const line = lines[at];
    if (!line.trim()) at++;
    else if ((found = FENCE.exec(line))) {
      at++;
      nodes.push(h("pre", { tabindex: 0 }, h("code", takeWhile((each) => !each.trim().startsWith(found[1])).join("\n"))));
      at++;
    } else if ((found = HEADING.exec(line))) {
      nodes.push(h(found[1].length < 3 ? "h3" : "h4", inline(found[2], depth)));
      at++;
    } else if (RULE.test(line)) {
      nodes.push(h("hr"));
      at++;
    } else if (QUOTE.test(line)) {
      nodes.push(h("blockquote", blocks(takeWhile((each) => QUOTE.test(each)).map((each) => each.replace(QUOTE, "")), depth + 1)));
    } else if ((found = ITEM.exec(line))) {
      const [, indent, number, text] = found;
      const tag = number ? "ol" : "ul";
      if (nodes.at(-1)?.localName !== tag) nodes.push(h(tag, { start: number }));
      at++;
      const inner = takeWhile((each) => !each.trim() || each.startsWith(`${indent}  `));
      const margin = new RegExp(`^ {0,${line.length - text.length}}`);
      nodes.at(-1).append(h("li", blocks([text, ...inner.map((each) => each.replace(margin, ""))], depth + 1)));
    } else if (isTable(lines, at)) {
      at += 2;
      nodes.push(h("table", row(line, "th"), takeWhile((each) => each.includes("|")).map((each) => row(each, "td"))));
    } else {
      at++;
      const rest = takeWhile((each) => each.trim() && ![FENCE, HEADING, ITEM, RULE, QUOTE].some((start) => start.test(each)) && !isTable(lines, at));
      nodes.push(h("p", { dir: "auto" }, inline([line, ...rest].join("\n"), depth)));
    }
  }
  return nodes;
}

export const markdown = (text) => blocks(text.split(/\r?\n/), 0);
