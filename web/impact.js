// What the differences mean for the model: both loss curves, and the predictions that changed.

// JSON holds a NaN or an infinity as text.
const finiteOrNull = (value) => (typeof value === "number" ? value : null);
const precise = (value) => (typeof value === "number" ? String(Number(value.toPrecision(7))) : value);

function curveChart(label, curve, [before, after]) {
  const sides = [curve.recorded, curve.replayed].map((values) => values.map(finiteOrNull));
  const finite = sides.flat().filter((value) => value != null);
  const [low, high] = finite.length ? [smallest(finite), largest(finite)] : [0, 1];
  const margin = (high - low || Math.abs(high) || 1) / 20;
  const gaps = curve.steps.map((_, i) =>
    (curve.recorded[i] === curve.replayed[i] ? 0 : Math.abs(curve.recorded[i] - curve.replayed[i]) || Infinity));
  const describe = (i) => `step ${count(curve.steps[i])} (call ${curve.calls[i]}): ` +
    `${before} ${precise(curve.recorded[i])}, ${after} ${precise(curve.replayed[i])}`.toLowerCase();
  // The first line is the wider one, so that both show where they coincide.
  const stroke = (tone, width) => ({ ...line(tone), width, spanGaps: false, points: { show: false } });
  return [legend([[before, "first"], [after, "second"]]), plot(label, {
    data: [curve.steps, ...sides], series: [stroke("first", 5), stroke("second", 2)],
    x: padded(curve.steps), y: [low - margin, high + margin],
    axes: [wholeAxis("step"), axis("", (value) => String(Number(value.toPrecision(5))), { size: 72 })],
    items: itemsAlong(curve.steps, sides[1].map((value, i) => value ?? sides[0][i]), describe, gaps.indexOf(largest(gaps))),
  })];
}

function lossSection({ loss, other_curves: others, drift }, sides) {
  if (!loss) return null;
  const about = [
    loss.named ? `${loss.tensor}, at each step.` : `${loss.tensor}, which looks like the loss, at each step.`,
    loss.steps.length < loss.steps.at(-1) && "Of each span of steps, the chart shows the one that differs most.",
    drift === null && "Each step starts from the base's variables; --free-running lets the curves part.",
  ];
  return section("Loss", about.filter(Boolean).join(" "), curveChart("Loss", loss, sides),
    others.map((curve) => folded(`Also returned in training: ${curve.tensor}`, () => curveChart(curve.tensor, curve, sides))));
}

function scoreSection({ scores = [] }, [before, after]) {
  const examples = scores.flatMap(({ tensor, examples: rows }) => rows.map((row) => ({ tensor, ...row })));
  const classColumn = (side, key) => numberColumn(`${side}: class`, (row) => row[key] ?? "NaN", String);
  return section("Predictions", "The outputs that look like scores over classes. This does not count for the verdict.",
    table("scores", [
      textColumn("Output", "tensor"), textColumn("Holds", "kind"), numberColumn("Classes", "classes"),
      numberColumn("Rows", "rows"), numberColumn("Top class changed", "top_class_changed"),
      numberColumn("Top five changed", (one) => (one.classes > 5 ? one.top_five_changed : null)),
    ], scores),
    examples.length > 0 && [
      html("h3", {}, "The changes with the largest margins"),
      faint("A margin is how far one side's class is ahead of the other side's class."),
      table("changed rows", [
        textColumn("Output", "tensor"), numberColumn("Call", "call", String),
        textColumn("Row", (row) => `[${row.index}]`), textColumn("Change", (row) => row.change.replace("-", " ")),
        classColumn(before, "recorded_class"), numberColumn("Its margin", "recorded_margin", figure),
        classColumn(after, "replayed_class"), numberColumn("Its margin", "replayed_margin", figure),
      ], examples),
    ]);
}
