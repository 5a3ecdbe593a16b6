// The pages of replay, compare, diff, check and explain.

// In the order of enum Verdict.
const VERDICTS = ["identical", "close", "drifted", "unverifiable", "diverged", "error-changed",
  "incompatible", "timed-out", "crashed"];

function toneOf(verdict) {
  const rank = VERDICTS.indexOf(verdict);
  return rank > 3 ? "bad" : rank === 0 || rank === 1 ? "good" : "doubt";
}

const verdictColumn = textColumn("Verdict", "verdict", (verdict) => toned(toneOf(verdict), verdict));

// One row for each call, with the worst of its marks.
function callRows(history) {
  const rows = new Map();
  history?.call.forEach((call, i) => {
    const row = rows.get(call) ?? { call, rank: 0, share: -1, before: 0, after: 0 };
    row.rank = Math.max(row.rank, history.verdict[i]);
    row.verdict = VERDICTS[row.rank];
    row.share = Math.max(row.share, history.share[i]);
    row.before += history.recorded_us[i];
    row.after += history.replayed_us[i];
    rows.set(call, row);
  });
  return [...rows.values()].sort((a, b) => a.call - b.call);
}

function errorChart(allRows) {
  const rows = allRows.filter((row) => row.share >= 0 || row.rank > 1);
  if (!rows.length) return null;
  const shareOf = (row) => (row.share < 0 || (row.rank > 1 && row.share === 0) ? Infinity : row.share);
  const scale = decadeScale([0.1, 10, ...rows.map(shareOf)], times, { zero: "identical", infinity: "no match" });
  const calls = rows.map((row) => row.call);
  const heights = rows.map((row) => scale.place(shareOf(row)));
  const tones = ["good", "doubt", "bad"];
  const draw = (context, x, y, { bbox }) => {
    Object.assign(context, { strokeStyle: colour("bad"), fillStyle: colour("bad"), lineWidth: devicePixelRatio });
    Object.assign(context, { textAlign: "left", textBaseline: "bottom" });
    context.setLineDash([6, 4]);
    context.stroke(new Path2D(`M${bbox.left},${y(0)} h${bbox.width}`));
    context.fillText("tolerance", bbox.left + 6, y(0) - 2);
    // Among thousands of calls, one dot is too small to find.
    const failed = rows.flatMap((row, i) => (toneOf(row.verdict) === "bad" ? [i] : [])).slice(0, 20);
    context.setLineDash([]);
    context.lineWidth = 2 * devicePixelRatio;
    for (const i of failed) {
      const ring = new Path2D();
      ring.arc(x(calls[i]), y(heights[i]), 7 * devicePixelRatio, 0, 2 * Math.PI);
      context.stroke(ring);
    }
    if (!failed.length) return;
    const [across, up] = [x(calls[failed[0]]), y(heights[failed[0]])];
    const side = across > bbox.left + bbox.width / 2 ? -1 : 1;
    Object.assign(context, { textAlign: side < 0 ? "right" : "left", textBaseline: "top" });
    context.fillText(`call ${calls[failed[0]]}`, across + side * 10 * devicePixelRatio, up + 4 * devicePixelRatio);
  };
  const describe = (i) =>
    `call ${calls[i]}: ${rows[i].verdict}${rows[i].share > 0 ? `, ${shareText(rows[i].share)}` : ""}`;
  const worst = largest(rows.map((row) => row.rank));
  return [legend([["passed", "good"], ["undecided", "doubt"], ["failed", "bad"]]), plot("Error over calls", {
    data: [calls, ...tones.map((tone) => rows.map((row, i) => (toneOf(row.verdict) === tone ? heights[i] : null)))],
    series: tones.map(dots), x: padded(calls), y: scale.range, draw,
    axes: [wholeAxis("call"), scale.axis("error ÷ tolerance")],
    items: itemsAlong(calls, heights, describe, rows.findIndex((row) => row.rank === worst)),
  })];
}

function coverageSection({ coverage }) {
  return section("Not checked", "Unless it is accepted, each of these keeps the result from passing.", table("unchecked", [
    textColumn("Kind", "kind"), numberColumn("Count", "count"),
    textColumn("Accepted", (entry) => (entry.accepted ? "yes" : "no")),
    textColumn("Message", "message"), textColumn("Remedy", "remedy"),
  ], coverage.unchecked));
}

function rulingSection({ findings = [], rounding }, [before, after]) {
  const rows = [...findings.flatMap((finding) => finding.differences), ...rounding?.tensors ?? []]
    .filter(({ ruling }) => ruling).map(({ tensor, call, ruling }) => ({ tensor, call, ...ruling }));
  const about = "These calls ran again, in float64 or with small changes. The figures are root mean squares.";
  return section("Rounding or fault", about, table("rulings", [
    textColumn("Tensor", "tensor"), numberColumn("Call", "call", String),
    textColumn("Rounding?", (row) => (row.rounding ? "yes" : "no"), (word) => toned(word === "yes" ? "good" : "bad", word)),
    numberColumn("Difference", "difference", figure), numberColumn(`${before}: error`, "recorded_error", figure),
    numberColumn(`${after}: error`, "replayed_error", figure), numberColumn("Controls", "control_noise", figure),
    textColumn("Why", "reason"),
  ], rows));
}

function verdictSections(report, { history, maps }, [before, after]) {
  const rows = callRows(history);
  return [
    section("Error over calls", "Each call's largest error, as a multiple of its tolerance.", errorChart(rows)),
    rulingSection(report, [before, after]),
    lossSection(report, [before, after]),
    scoreSection(report, [before, after]),
    differenceSection(maps),
    coverageSection(report),
    section("Findings", "", table("findings", [
      numberColumn("Call", "call", (call) => call ?? ""), verdictColumn, textColumn("What", "description"),
      textColumn("Message", (finding) => [finding.message, finding.remedy].filter(Boolean).join("; ") || finding.tensor),
      numberColumn("Calls affected", "affected_calls"),
    ], report.findings)),
    section("What differs in the setup", "", table("settings", [
      textColumn("Setting", "name"), textColumn(before, "recorded"), textColumn(after, "replayed"),
    ], report.setup_differences)),
    section("Calls", "The worst first. Any times are from one pass: a hint, not a benchmark.", table("calls", [
      numberColumn("Call", "call", String), verdictColumn,
      numberColumn("Error ÷ tolerance", (row) => (row.share < 0 ? null : row.share), times),
      numberColumn(before, (row) => row.before || null, duration), numberColumn(after, (row) => row.after || null, duration),
    ], [...rows].sort((a, b) => b.rank - a.rank))),
    section("TensorFlow's log", "", pre(report.tensorflow_log?.join("\n"))),
  ];
}

function batchPage({ report, charts }) {
  const worstFirst = [...report.sources.keys()].sort((a, b) =>
    VERDICTS.indexOf(report.sources[b].verdict) - VERDICTS.indexOf(report.sources[a].verdict));
  return {
    sections: [
      section("Sources", "", table("sources", [
        textColumn("Source", "source"), { ...verdictColumn, value: valueOf("outcome") },
        numberColumn("Calls", (source) => source.calls?.total), numberColumn("Took", (source) => source.seconds * 1e6, duration),
      ], worstFirst.map((i) => report.sources[i]))),
      coverageSection(report),
      section("Each source", "", worstFirst.map((i) => {
        const [source, own] = [report.sources[i], charts.sources[i]];
        return folded([toned(toneOf(source.outcome), source.outcome), ` ${source.source}`],
          () => [pre(own.text), verdictSections(source, own.charts, ["Recorded", "Replayed"])]);
      })),
    ],
  };
}

// `sides` names the expected results, and then those that were judged.
const verdictPage = ({ report, charts }, sides) => ({ leadsWithText: true, sections: verdictSections(report, charts, sides) });

const replayPage = (page) => (page.report.sources ? batchPage(page) : verdictPage(page, ["Recorded", "Replayed"]));
const comparePage = (page) => verdictPage(page, ["Base", "This setup"]);
const diffPage = (page) => verdictPage(page, ["First", "Second"]);
const checkPage = (page) => verdictPage(page, ["Old", "New"]);

const explainPage = ({ report, charts }) => ({
  leadsWithText: true,
  sections: [
    section("The graph around the culprit", "The culprit has the thick border.", culpritGraph(charts.graph)),
    section("All culprits", "Alike ones share a group.", table("culprits", [
      numberColumn("Group", (one) => one.group + 1), textColumn("Node", "node"), textColumn("Op", "op"), textColumn("Written at", "source"),
    ], report.culprits)),
    section("The culprit's inputs", "", table("inputs", [
      textColumn("Input", "name"), textColumn("Type", "type"), textColumn("Values", "preview"),
      numberColumn("Min", "min", figure), numberColumn("Max", "max", figure), numberColumn("NaN", "nans"),
      numberColumn("Inf", "infinities"), numberColumn("Zero", "zeros"),
    ], report.culprit?.inputs)),
    report.verdict ? verdictSections(report, charts, ["Base", "This setup"]) : coverageSection(report),
  ],
});
