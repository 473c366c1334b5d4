// Texts and URLs as people read them. Crawled text is only ever shown as a text node.
"use strict";

const $ = (selector) => document.querySelector(selector);
const embedded = (id) => JSON.parse(document.getElementById(id).textContent);
const thousands = (number) => number.toLocaleString("en");
const hostLabels = new Map(embedded("host-labels"));

// Control characters, and those that turn the direction of the text around them.
const UNPRINTABLE = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;
const printable = (text) => text.replace(UNPRINTABLE, "\ufffd");

// With its non-Latin letters as letters. What would be invisible or unclear stays escaped.
function readable(text) {
  if (text.includes("xn--")) {
    text = text.replace(/xn--[a-z0-9-]+/g, (label) => hostLabels.get(label) ?? label);
  }
  if (!text.includes("%")) return text;
  return text.replace(/(?:%[89a-f][0-9a-f])+/gi, (escaped) => {
    const letters = unescaped(escaped);
    return /[\p{C}\p{Z}]/u.test(letters) ? escaped : letters;
  });
}

function unescaped(text) {
  return text.replace(/(?:%[0-9a-f]{2})+/gi, (escaped) => {
    try {
      return decodeURIComponent(escaped);
    } catch {
      return escaped;
    }
  });
}

// For the filter, in which "my file" finds my%20file and my+file.
const folded = (text) => unescaped(readable(text)).replaceAll("+", " ").normalize().toLowerCase();

// Two spellings of one URL have one key, as in the crawl. The report shows a secret as ***.
const NOISE = new RegExp(`^(?:${document.body.dataset.noise})$`, "i");
function keyOf(url, secrets = new Set()) {
  const [, path, query] = /^([^?#]*)\??([^#]*)/s.exec(url);
  const kept = query.split("&").filter((each) => each && !NOISE.test(each)).map((each) => each.split("="));
  kept.sort(([a], [b]) => (a < b ? -1 : Number(a > b)));
  const parameters = kept.map((each) => (secrets.has(each[0]) ? `${each[0]}=***` : each.join("=")));
  return unescaped(`${path.replace(/;jsessionid=[^/;]*/i, "")}?${parameters.join("&")}`);
}

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function addressOf(view) {
  return `#${new URLSearchParams(Object.entries(view).filter(([, value]) => value))}`;
}

function linkToView(view, ...children) {
  const node = element("a", "", ...children);
  node.href = addressOf(view);
  return node;
}

// The URL leads to what the report knows of it, and the arrow to the page itself.
function link(url) {
  const shown = printable(readable(url));
  const origin = /^https?:\/\/[^/]*(?=\/)/.exec(shown)?.[0];
  if (!origin) return element("span", "", shown);
  const rest = shown.slice(origin.length);
  const shownOrigin = element("span", rest.length > 1 ? "origin" : "", origin);
  const visit = element("a", "visit");
  visit.href = url;
  visit.title = "Open";
  visit.setAttribute("aria-label", `Open ${shown}`);
  return element("span", "", linkToView({ url: url.split("#")[0] }, shownOrigin, rest), visit);
}

// A leading apostrophe keeps a spreadsheet from running a cell as a formula.
function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  const text = /^[\t\r]|^\s*[=+\-@＝＋－＠]/.test(value) ? `'${value}` : value;
  return `"${printable(text).replaceAll('"', '""')}"`;
}
