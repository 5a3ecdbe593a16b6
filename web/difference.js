// Where one output differs, and by how much.

function errorHistogram(map) {
  const bars = [];
  const found = new Map(map.decades.map(([exponent, ...counts]) => [exponent, counts]));
  bars.push({ tick: "0", name: "equal", within: map.equal, beyond: 0 });
  for (let exponent = smallest([...found.keys()]); exponent <= largest([...found.keys()]); exponent++) {
    const [within, beyond] = found.get(exponent) ?? [0, 0];
    bars.push({ tick: power(exponent), name: `error ${power(exponent)} to ${power(exponent + 1)}`, within, beyond });
  }
  if (map.unmatched) bars.push({ tick: "other", name: "unmatched NaN, infinity or string", within: 0, beyond: map.unmatched });

  const scale = decadeScale([1, ...bars.flatMap((bar) => [bar.within, bar.beyond])], count);
  const places = [...bars.keys()];
  const draw = (context, x, y) => bars.forEach((bar, at) => {
    const parts = [[bar.within, "first"], [bar.beyond, "bad"]].filter(([elements]) => elements);
    parts.forEach(([elements, tone], index) => {
      const width = (x(0.8) - x(0)) / parts.length;
      const top = y(scale.place(elements));
      context.fillStyle = colour(tone);
      context.fillRect(x(at - 0.4) + index * width, top, width, y(scale.range[0]) - top);
    });
  });
  const describe = (at) => `${bars[at].name}: ${count(bars[at].within)} within tolerance, ${count(bars[at].beyond)} beyond`;
  return plot("Histogram of the absolute error", {
    series: [], x: [-0.6, bars.length - 0.4], y: scale.range, draw,
    axes: [wholeAxis("absolute error", (at) => bars[at]?.tick ?? "", { grid: { show: false } }), scale.axis("elements")],
    items: itemsAlong(places, [], describe),
  });
}

function heatMap(map) {
  const width = map.cells[0].length;
  const cells = map.cells.flat();
  const corner = (i) => [(i % width) * map.cell_columns - 0.5, Math.floor(i / width) * map.cell_rows - 0.5];
  const draw = (context, x, y) => {
    const [within, beyond] = [colour("first"), colour("bad")];
    cells.forEach((share, i) => {
      if (!share) return;
      const [column, row] = corner(i);
      const [left, top] = [Math.round(x(column)), Math.round(y(row))];
      context.fillStyle = share > 1 ? beyond : within;
      context.globalAlpha = share > 1 ? clamp(0.6 + Math.log10(share) / 8, 0.6, 1) : clamp(0.6 + Math.log10(share) / 8, 0.15, 0.6);
      context.fillRect(left, top, Math.round(x(column + map.cell_columns)) - left, Math.round(y(row + map.cell_rows)) - top);
    });
  };
  const span = (name, first, size, all) =>
    size === 1 ? `${name} ${first}` : `${name}s ${first} to ${Math.min(first + size, all) - 1}`;
  const describe = (i) => {
    const [column, row] = corner(i).map((edge) => edge + 0.5);
    const error = cells[i] ? shareText(cells[i]) : "equal";
    return `${span("row", row, map.cell_rows, map.rows)}, ${span("column", column, map.cell_columns, map.columns)}: ${error}`;
  };
  const cellOf = (value, size, cellCount) => clamp(Math.floor((value + 0.5) / size), 0, cellCount - 1);
  const axesName = map.row_axes > 1 ? `row (first ${map.row_axes} axes)` : "row";
  return plot("Heat map of the error", {
    series: [], x: [-0.5, map.columns - 0.5], y: [map.rows - 0.5, -0.5], draw,
    axes: [wholeAxis("column", count, { grid: { show: false } }), wholeAxis(axesName, count, { size: 60, grid: { show: false } })],
    items: {
      length: cells.length, row: width, start: cells.indexOf(largest(cells)), describe,
      place: (i) => [corner(i)[0] + map.cell_columns / 2, corner(i)[1] + map.cell_rows / 2],
      at: (x, y) => cellOf(y, map.cell_rows, map.cells.length) * width + cellOf(x, map.cell_columns, width),
    },
  });
}

function differenceSection(maps = []) {
  const title = (map) => `${map.tensor} in call ${map.call} (${map.type})`;
  const both = (map) => html("div", { class: "pair" }, errorHistogram(map), map.cells[0]?.length && heatMap(map));
  return section("The difference", "", maps.length > 0 && [
    html("h3", {}, title(maps[0])),
    legend([["within tolerance", "first"], ["beyond it", "bad"]]),
    both(maps[0]),
    maps.slice(1, 50).map((map) => folded(title(map), () => both(map))),
  ]);
}
