
// The address is the only state: #table=errors&filter=…&only=…&sort=…&page=…, or #url=…&table=in.

const TABLES = new Map(
  [...document.querySelectorAll("script[id^=rows-]")].map((node) => [node.id.slice(5), node.dataset]),
);
const FINDING_TABLES = [...TABLES.keys()].filter(
  (name) => name !== "pages" && /To mend|Warnings/.test(TABLES.get(name).group),
);
const FIRST_TABLE = ["errors", ...FINDING_TABLES.slice(2), "unsure"].find(
  (name) => TABLES.get(name).count > 0,
) ?? "errors";

function remembered(make) {
  const made = new Map();
  return (key) => made.get(key) ?? made.set(key, make(key)).get(key);
}

const newFindings = remembered(() => new Set(source("new").rows.map(([url, problem]) => `${url} ${problem}`)));

const source = remembered((name) => ({
  ...TABLES.get(name),
  columns: JSON.parse(TABLES.get(name).columns),
  rows: embedded(`rows-${name}`),
  lineTitles: { redirects: ["Stop", "Its answer"], pages: ["Link", "Problem", "Count", "File"] }[name],
  isNew: TABLES.has("new") && FINDING_TABLES.includes(name)
    ? ([url, problem]) => newFindings().has(`${url} ${problem}`)
    : null,
}));

// Each number of the graph, with its row of the table `urls`.
const urlRows = remembered(() => {
  const rows = source("urls").rows;
  return new Map(embedded("url-numbers").map((number, at) => [number, rows[at]]));
});

// The row of each URL's key. A redirect's step may have a page's URL, and comes after it.
const rowsByKey = remembered(() => new Map(source("urls").rows.map((row) => [keyOf(row[0]), row]).reverse()));
const secretNames = remembered(
  () => new Set(source("urls").rows.flatMap(([url]) => url.match(/[^?&=]+(?==\*\*\*)/g) ?? [])),
);
const keyWithFragment = (url) => keyOf(url) + (/#.*/s.exec(url)?.[0] ?? "");
const problems = remembered(() => {
  const rows = [...source("unsure").rows, ...source("errors").rows].filter(([, , kind]) => kind !== "job");
  return new Map(rows.map(([url, problem]) => [keyWithFragment(url), problem]));
});

// The row of the URL that the reader means: whole or as a path, in any spelling.
function findRow(typed) {
  const rows = source("urls").rows;
  const text = typed.trim();
  const start = (rows.find((row) => row[4] === 0) ?? rows[0])?.[0];
  const spellings = [[text], [text, start], [`https://${text}`], [`http://${text}`], [`.${text}`, start]];
  const urls = spellings.filter((each) => URL.canParse(...each)).map((each) => new URL(...each).href);
  const found = urls.map((url) => rowsByKey().get(keyOf(url, secretNames())));
  return rows.find(([url]) => url === text) ?? found.find(Boolean);
}

// What the report knows of one URL, as the sources of three tables.
async function lookUp(typed) {
  const row = findRow(typed);
  const url = row?.[0] ?? typed;
  const number = hasGraph && [...urlRows()].find(([, other]) => other === row)?.[0];
  const { into, outOf } = await linksOf(number || url);
  const rowOf = (target) => urlRows().get(target) ?? [String(target), "", "Not checked"];
  const answer = ([to, , outcome], fragment) =>
    problems().get(keyOf(to) + fragment) ?? problems().get(keyOf(to)) ?? outcome;
  const caveat = hasGraph ? "" : "This job has too many URLs for its links to fit. “crawlerproj export --links” has them.";
  const key = keyOf(url);
  const findings = FINDING_TABLES.flatMap((name) => {
    const { rows, columns, title } = source(name);
    return rows
      .filter((each) => keyOf(each[0]) === key || each[columns.length]?.some(([page]) => page === url))
      .map(([other, problem]) => [other, problem, title]);
  });
  const tables = {
    in: {
      title: "Links in",
      about: into.length ? "The links that lead here." : "Nothing links here.",
      caveat,
      columns: [["From", "url"], ["Text", "text"], ["Anchor", "text"], ["Kind", "choice"]],
      rows: into.map(([from, , text, kind, fragment]) => [rowOf(from)[0], text, fragment, kind]),
    },
    out: {
      title: "Links out",
      about: outOf.length ? "What it links to and embeds, in its own order." : "It has no links, or was not read.",
      caveat,
      columns: [["To", "url"], ["Text", "text"], ["Answer", "text"], ["Kind", "choice"]],
      rows: outOf.map(([, to, text, kind, fragment]) => [rowOf(to)[0] + fragment, text, answer(rowOf(to), fragment), kind]),
    },
    findings: {
      title: "Findings",
      about: findings.length ? "Those about this URL, and those about its links." : "There are none.",
      columns: [["URL", "url"], ["Problem", "text"], ["Table", "choice"]],
      rows: findings,
    },
  };
  return { typed, url, row, tables };
}

function drawPage({ typed, url, row, tables }, current) {
  if ($("#page").dataset.url !== typed) {
    $("#page").dataset.url = typed;
    const [, title, answer, , clicks] = row ?? [url, "", "The job did not check this URL.", "", null];
    const facts = Object.entries({ Answer: answer, Title: title, "Clicks from the start": clicks });
    $("#page h2").replaceChildren(link(url));
    $("#page dl").replaceChildren(
      ...facts
        .filter(([, value]) => value || value === 0)
        .map(([name, value]) => element("div", "", element("dt", "", name), element("dd", "", printable(`${value}`)))),
    );
    $(".tabs").replaceChildren(
      ...Object.entries(tables).map(([table, { title, rows }]) =>
        linkToView({ url: typed, table }, `${title} `, element("span", "", thousands(rows.length))),
      ),
    );
  }
  markCurrent(".tabs a", addressOf({ url: typed, table: current }));
}

function markCurrent(selector, address) {
  for (const each of document.querySelectorAll(selector)) {
    each.ariaCurrent = each.hash === address ? "page" : null;
  }
}

const currentView = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
let lookedUp = null;
let isTyping = false;

async function render() {
  const [address, view, left] = [location.hash, currentView(), history.state];
  if (view.url && lookedUp?.typed !== view.url) {
    document.body.ariaBusy = true;
    const found = await lookUp(view.url);
    document.body.ariaBusy = null;
    if (address !== location.hash) return;
    lookedUp = found;
  }
  const known = view.url ? Object.keys(lookedUp.tables) : [...TABLES.keys(), "charts"];
  const name = known.includes(view.table) ? view.table : view.url ? "in" : FIRST_TABLE;
  $("#page").hidden = !view.url;
  $("#table").hidden = name === "charts";
  $("#charts").hidden = name !== "charts" && Boolean(view.url || name !== FIRST_TABLE);
  markCurrent("nav a", view.url ? null : addressOf({ table: name }));
  if (view.url) drawPage(lookedUp, name);
  if (name !== "charts") table.show(view.url ? lookedUp.tables[name] : source(name), view, left?.unfolded);
  return left;
}

// The browser keeps this with the view that the reader leaves, for Back.
history.scrollRestoration = "manual";
for (const event of ["click", "submit", "scrollend"]) {
  addEventListener(event, () => history.replaceState({ scrollY, unfolded: table.unfolded }, ""), true);
}

addEventListener("beforeprint", () => {
  if (!table.source) return;
  const { filter, only } = currentView();
  const choices = [filter, only].filter(Boolean).map((each) => `“${each}”`).join(" and ");
  const shown = `${thousands(table.selected.length)} of ${thousands(table.source.rows.length)} rows`;
  const others = [...TABLES.values()].filter(({ title, count }) => count > 0 && title !== table.source.title);
  const omitted = others.map(({ title, count }) => `${title} (${thousands(Number(count))})`).join(", ");
  $("#printed").textContent =
    (choices && `Filtered by ${choices}: ${shown}. `) + (omitted && `Not in this printout: ${omitted}.`);
});

// Each change is a step that Back undoes, and all the letters of one filter are one step.
const table = new Table((changes) => {
  const { url, table: name = url ? "in" : FIRST_TABLE, ...rest } = currentView();
  const address = addressOf({ url, table: name, ...rest, ...changes });
  const typesOn = isTyping && "filter" in changes;
  history[typesOn ? "replaceState" : "pushState"](null, "", address);
  isTyping = "filter" in changes;
  render();
});

addEventListener("hashchange", async () => {
  isTyping = false;
  const left = await render();
  // A link in the table has gone with its row, and has taken the keyboard's focus along.
  if (document.activeElement === document.body) $("#table h2").focus({ preventScroll: true });
  const top = $("main").getBoundingClientRect().top;
  if (left) scrollTo(0, left.scrollY);
  else if (top < 0 || top > innerHeight * 0.7) $("main").scrollIntoView();
});

$("#lookup").addEventListener("submit", (event) => {
  event.preventDefault();
  const typed = $("#lookup input").value.trim();
  const url = findRow(typed)?.[0];
  location.hash = addressOf(typed && url ? { url } : { table: "urls", filter: typed });
});
$("#skip").addEventListener("click", () => $("#table h2").focus());

render().then((left) => left && scrollTo(0, left.scrollY));
