// Tables that sort by any column.

function meter(part, whole) {
  const level = element("span");
  level.style.width = percent(Math.min(part, whole), whole);
  return element("span", "", percent(part, whole), element("span", "meter", level));
}

const byText = new Intl.Collator("en", {numeric: true}).compare;  // node-2 before node-10
const textColumn = (title, value) =>
  ({title, kind: "", cell: value, compare: (a, b) => byText(value(a), value(b)), firstOrder: "ascending"});
const numberColumn = (title, value, format) => ({
  title, kind: "number", cell: (row) => value(row) === undefined ? "" : format(value(row)),
  compare: (a, b) => (value(a) ?? -1) - (value(b) ?? -1), firstOrder: "descending",
});
const shareColumn = (title, value, whole) => numberColumn(title, value, (part) => meter(part, whole));

function placeOf({file, line, object = "", offset}) {
  if (file) return line ? `${file}:${line}` : file;
  return offset === undefined || !object ? object : `${object}+0x${offset.toString(16)}`;
}

const SITE_COLUMNS = [
  textColumn("Call", (site) => site.call ?? "After the last call"),
  textColumn("Called from", (site) => site.function || (site.call ? "?" : "")),
  textColumn("Place", placeOf),
];

function fillTable(id, rows, columns) {
  if (!rows.length) return byId(id).append(element("caption", "hint", "None in this run."));
  const body = element("tbody");
  const fill = (ordered) => body.replaceChildren(...ordered.map((row) =>
    element("tr", "", ...columns.map(({kind, cell}) => element("td", kind, cell(row))))));

  function sortBy({compare, firstOrder}, header) {
    const opposite = {ascending: "descending", descending: "ascending"};
    const order = opposite[header.getAttribute("aria-sort")] ?? firstOrder;
    for (const other of headers) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", order);
    fill([...rows].sort(order === "ascending" ? compare : (a, b) => compare(b, a)));
  }

  const headers = columns.map((column, index) =>
    element("th", column.kind, button(column.title, () => sortBy(column, headers[index]))));
  byId(id).append(element("thead", "", element("tr", "", ...headers)), body);
  fill(rows);
}
