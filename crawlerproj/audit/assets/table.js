
// The one table on the page. It draws a source, {title, about, caveat, columns, rows}, as a view
// says: {filter, only, sort, page}. A row is its cells, then perhaps a list of lines, each
// [URL, text] or [URL, text, count, file].

const ROWS_PER_PAGE = 25;
const LINES_AT_FIRST = 3;
const LINES_PER_CLICK = 200;
const collator = new Intl.Collator(navigator.languages, { numeric: true });

const CELLS = {
  url: link,
  text: (text) => printable(readable(text)),
  brief: (text) => printable(readable(text)),
  number: (number) => (number === null ? "" : thousands(number)),
  choice: (text) => element("span", "tag", text),
  search: (text) => linkToView({ table: "urls", filter: text }, printable(text)),
};

class Table {
  // `change` takes the parts of the view that the reader has changed.
  constructor(change) {
    this.change = change;
    this.input = $("#table input");
    this.select = $("#table select");
    this.input.addEventListener("input", () => change({ filter: this.input.value, page: "" }));
    this.select.addEventListener("change", () => change({ only: this.select.value, page: "" }));
    for (const button of document.querySelectorAll(".pager button")) {
      button.addEventListener("click", () => this.turn(button));
    }
    $("#download").addEventListener("click", () => this.download());
    addEventListener("beforeprint", () => this.source && this.draw(true));
    addEventListener("afterprint", () => this.source && this.draw());
  }

  // `unfolded` has the number of lines that the reader has asked for, by the row's place.
  show(source, view, unfolded = {}) {
    this.unfolded = unfolded;
    if (source !== this.source) this.setUp(source);
    const { filter = "", only = "", sort = "" } = view;
    if (sort !== this.sort) this.sorted = this.sortedBy((this.sort = sort));
    if (this.input.value !== filter) this.input.value = filter;
    if (only && !this.choices.includes(only)) this.select.add(new Option(only));
    this.select.value = only;
    this.needles = filter.trim() ? [filter.trim().toLowerCase(), folded(filter.trim())] : null;
    this.selected = this.sorted.filter(
      (row) => (!only || row[this.choice] === only) && (!this.needles || this.matches(row)),
    );
    this.pages = Math.max(1, Math.ceil(this.selected.length / ROWS_PER_PAGE));
    this.page = Math.min(Math.max(1, parseInt(view.page) || 1), this.pages);
    this.draw();
  }

  setUp(source) {
    this.source = source;
    this.sort = null;
    this.kinds = source.columns.map(([, kind]) => kind);
    $("#table h2").textContent = source.title;
    $("#table .heading p").textContent = source.about;
    $("#table .caveat").textContent = source.caveat ?? "";
    $("#table").classList.toggle("no-rows", !source.rows.length);
    $("thead tr").replaceChildren(...source.columns.map((column) => this.header(...column)));

    this.choice = this.kinds.indexOf("choice");
    this.choices = this.choice < 0 ? [] : [...new Set(source.rows.map((row) => row[this.choice]))];
    const name = source.columns[this.choice]?.[0].toLowerCase();
    const options = this.choices.sort().map((choice) => new Option(choice));
    this.select.replaceChildren(new Option(`Any ${name}`, ""), ...options);
    this.select.setAttribute("aria-label", `Show one ${name}`);
    this.select.hidden = this.choice < 0;
  }

  // The first click sorts numbers downward and texts upward. A minus in the address is downward.
  header(title, kind) {
    const header = element("th", kind, element("button", "", title), element("span", "", title));
    const name = title.toLowerCase();
    const [first, second] = kind === "number" ? [`-${name}`, name] : [name, `-${name}`];
    header.scope = "col";
    header.addEventListener("click", () => {
      this.change({ sort: this.sort === first ? second : first, page: "" });
    });
    return header;
  }

  sortedBy(sort) {
    const name = sort.replace(/^-/, "");
    const sign = name === sort ? 1 : -1;
    const column = this.source.columns.findIndex(([title]) => title.toLowerCase() === name);
    document.querySelectorAll("th").forEach((header, at) => {
      header.ariaSort = at !== column ? null : sign > 0 ? "ascending" : "descending";
    });
    if (column < 0) return this.source.rows;
    const numeric = this.kinds[column] === "number";
    const sortKey = numeric ? (value) => value ?? Number.MAX_VALUE : readable;
    const compare = numeric ? (a, b) => a - b : collator.compare;
    return this.source.rows
      .map((row) => [sortKey(row[column]), row])
      .sort(([a], [b]) => sign * compare(a, b))
      .map(([, row]) => row);
  }

  // A URL is found as it is written, and as it is shown.
  holds(value) {
    if (typeof value !== "string") return false;
    return value.toLowerCase().includes(this.needles[0]) || folded(value).includes(this.needles[1]);
  }

  matches(row) {
    return row.some((cell) => this.holds(cell)) || this.lines(row).length > 0;
  }

  // A row that matches only by its lines shows only those.
  lines(row) {
    const lines = row[this.kinds.length] ?? [];
    if (!this.needles || !lines.length || row.some((cell) => this.holds(cell))) return lines;
    return lines.filter((line) => line.some((text) => this.holds(text)));
  }

  // The buttons are never `disabled`, which would take the keyboard's focus away from them.
  turn(button) {
    if (button.ariaDisabled === "true") return;
    this.change({ page: this.page + Number(button.value) });
    if (!button.matches(":focus-visible")) $("#table").scrollIntoView();
    else button.scrollIntoView({ block: "nearest" });
  }

  draw(whole = false) {
    const total = this.selected.length;
    const first = whole ? 0 : (this.page - 1) * ROWS_PER_PAGE;
    const rows = whole ? this.selected : this.selected.slice(first, first + ROWS_PER_PAGE);
    const table = $("table");
    table.replaceChildren(table.tHead);
    for (const [at, row] of rows.entries()) table.append(this.body(row, at, whole));
    $("output").value = total
      ? `${thousands(first + 1)}–${thousands(first + rows.length)} of ${thousands(total)}`
      : "Nothing matches";
    const [previous, next] = document.querySelectorAll(".pager button");
    previous.ariaDisabled = this.page === 1;
    next.ariaDisabled = this.page === this.pages;
    previous.hidden = next.hidden = this.pages === 1;
  }

  body(row, place, whole) {
    const cells = this.source.columns.map(([title, kind], at) => {
      const cell = element("td", kind, CELLS[kind](row[at]));
      cell.dataset.title = title;
      return cell;
    });
    if (this.source.isNew?.(row)) cells[0].prepend(element("span", "tag new", "new"));
    const body = element("tbody", "", element("tr", "", ...cells));
    const lines = this.lines(row);
    if (lines.length) body.append(element("tr", "lines", this.linesCell(lines, place, whole)));
    return body;
  }

  linesCell(lines, place, whole) {
    const list = element("ul");
    const more = element("button", "more");
    const extend = (count) => {
      const start = list.children.length;
      for (const [url, text, links, file] of lines.slice(start, start + count)) {
        const item = element("li", "", link(url));
        if (text) item.append(" ", element("q", "", printable(text)));
        if (links > 1) item.append(" ", element("small", "", `${thousands(links)} links`));
        if (file) item.append(" ", element("small", "", file));
        list.append(item);
      }
      const left = lines.length - list.children.length;
      more.textContent = `${thousands(left)} more`;
      more.hidden = left === 0;
      return list.children[start];
    };
    more.addEventListener("click", () => {
      extend(LINES_PER_CLICK).querySelector("a")?.focus();
      this.unfolded[place] = list.children.length;
    });
    extend(whole ? Infinity : (this.unfolded[place] ?? LINES_AT_FIRST));
    const cell = element("td", "", list, more);
    cell.colSpan = this.kinds.length;
    return cell;
  }

  // The rows that the view selects, once for each of their lines.
  csv() {
    const width = this.kinds.length;
    const cells = this.source.rows.find((row) => row[width]?.length)?.[width][0].length ?? 0;
    const lineTitles = (this.source.lineTitles ?? ["Found on", "Text", "Count", "File"]).slice(0, cells);
    const records = [[...this.source.columns.map(([title]) => title), ...lineTitles]];
    for (const row of this.selected) {
      const lines = this.lines(row);
      for (const line of lines.length ? lines : [lineTitles.map(() => "")]) {
        records.push([...row.slice(0, width), ...line]);
      }
    }
    return records.map((record) => `${record.map(csvCell).join(",")}\r\n`).join("");
  }

  download() {
    const anchor = element("a");
    // The byte order mark tells Excel that this is UTF-8.
    anchor.href = URL.createObjectURL(new Blob(["\ufeff", this.csv()], { type: "text/csv" }));
    anchor.download = `${this.source.title.toLowerCase().replaceAll(" ", "-")}.csv`;
    anchor.click();
    setTimeout(() => URL.revokeObjectURL(anchor.href), 60_000);
  }
}
