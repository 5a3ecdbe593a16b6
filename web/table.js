// A table that sorts and filters, and makes only the rows that it shows.
// A column is {name, value, show, isNumber}: it sorts by value(row), and displays show(value).

const ROWS_AT_A_TIME = 15;

const valueOf = (key) => (typeof key === "function" ? key : (row) => row[key]);
const textColumn = (name, key, show = (value) => value ?? "") => ({ name, value: valueOf(key), show });
const numberColumn = (name, key, show = count) => ({ ...textColumn(name, key, show), isNumber: true });

function sortedBy(rows, column, sign) {
  const keyed = rows.map((row) => [column.value(row), row]);
  const order = ([a], [b]) => (a == null) - (b == null) || sign * (a < b ? -1 : Number(a > b));
  return keyed.sort(order).map(([, row]) => row);
}

function table(label, allColumns, allRows) {
  if (!allRows?.length) return null;
  const columns = allColumns.filter((column) => allRows.some((row) => column.value(row) != null));
  const alignment = (column) => ({ class: column.isNumber ? "number" : "" });
  const body = html("tbody");
  const status = html("span", { class: "faint", role: "status" });
  const filter = html("input", {
    type: "search", placeholder: "Filter", "aria-label": `Filter ${label}`, input: () => update(),
  });
  const more = html("button", { click: () => update(body.rows.length * 4) }, "Show more");
  let rows = allRows;

  function update(limit = ROWS_AT_A_TIME) {
    const wanted = filter.value.toLowerCase();
    const matches = (row) =>
      columns.some((column) => String(column.value(row) ?? "").toLowerCase().includes(wanted));
    const matching = wanted ? rows.filter(matches) : rows;
    body.replaceChildren(...matching.slice(0, Math.min(limit, 5000)).map((row) =>
      html("tr", {}, columns.map((column) => html("td", alignment(column), column.show(column.value(row)))))));
    status.textContent = `${count(body.rows.length)} of ${count(matching.length)} rows`;
    more.hidden = body.rows.length >= Math.min(matching.length, 5000);
  }

  function sort(column, head) {
    const before = head.getAttribute("aria-sort");
    const descends = before ? before === "ascending" : column.isNumber;
    for (const other of heads) other.removeAttribute("aria-sort");
    head.setAttribute("aria-sort", descends ? "descending" : "ascending");
    rows = sortedBy(allRows, column, descends ? -1 : 1);
    update();
  }

  const heads = columns.map((column, index) =>
    html("th", { scope: "col", ...alignment(column) },
      html("button", { click: () => sort(column, heads[index]) }, column.name)));
  update();
  return html("div", {},
    allRows.length > 5 && html("div", { class: "bar" }, filter, status),
    html("div", { class: "scroll" },
      html("table", { "aria-label": label }, html("thead", {}, html("tr", {}, heads)), body)),
    more);
}
