// Spans on lanes, over time: the calls of a recording, or the ops of one call.

function timeline(label, spans, laneName = (name) => name) {
  if (!spans?.begin_us.length) return null;
  const order = [...spans.begin_us.keys()].sort((a, b) => spans.begin_us[a] - spans.begin_us[b]);
  const begins = order.map((i) => spans.begin_us[i]);
  const endOf = (i) => spans.begin_us[i] + spans.duration_us[i];

  const draw = (context, x, y, chart) => {
    const tones = [colour("first"), colour("good"), colour("faint")];
    const [failed, paper] = [colour("bad"), colour("card")];
    const paintedUpTo = spans.lanes.map(() => -Infinity);
    const height = y(0.8) - y(0);
    context.font = `${11 * devicePixelRatio}px system-ui, sans-serif`;
    Object.assign(context, { textAlign: "left", textBaseline: "middle" });
    for (const i of order) {
      if (spans.begin_us[i] > chart.scales.x.max) break;
      if (endOf(i) < chart.scales.x.min) continue;
      const left = Math.max(Math.floor(x(spans.begin_us[i])), chart.bbox.left);
      const width = Math.max(1, Math.min(x(endOf(i)), chart.bbox.left + chart.bbox.width) - left - 1);
      const hasFailed = spans.ok?.[i] === 0;
      if (left + width <= paintedUpTo[spans.lane[i]] && !hasFailed) continue;
      paintedUpTo[spans.lane[i]] = left + width + Number(hasFailed);
      context.fillStyle = hasFailed ? failed : tones[spans.name[i] % tones.length];
      context.fillRect(left, y(spans.lane[i] - 0.4), width, height);
      const letters = Math.floor(width / (7 * devicePixelRatio)) - 1;
      context.fillStyle = paper;
      if (letters > 4 && height > 11) context.fillText(spans.names[spans.name[i]].slice(0, letters), left + 4, y(spans.lane[i]));
    }
  };

  const at = (time, height) => {
    const lane = clamp(Math.round(height), 0, spans.lanes.length - 1);
    const distance = (i) => (spans.lane[i] === lane ? Math.max(spans.begin_us[i] - time, time - endOf(i), 0) : Infinity);
    return order.reduce((best, i, index) => (distance(i) < distance(order[best]) ? index : best), 0);
  };
  const describe = (index) => {
    const i = order[index];
    return `${spans.call ? `call ${spans.call[i]}: ` : ""}${spans.names[spans.name[i]]}, ${duration(spans.duration_us[i])}` +
      ` at ${duration(spans.begin_us[i])}${spans.ok?.[i] === 0 ? ", failed or unfinished" : ""}`;
  };
  const timeName = (value) => `${Number((value / 1000).toFixed(3))} ms`;
  return plot(label, {
    series: [], draw, height: 70 + Math.min(28 * spans.lanes.length, 500),
    x: [begins[0], Math.max(begins[0] + 2, largest(order.map(endOf)))], y: [spans.lanes.length - 0.5, -0.5],
    axes: [
      wholeAxis("", timeName, { space: 100 }),
      wholeAxis("", (lane) => laneName(spans.lanes[lane] ?? ""), { size: 130, space: 16, grid: { show: false } }),
    ],
    items: { length: order.length, describe, at, place: (index) => [begins[index], spans.lane[order[index]]] },
  });
}
