// The page of bench.

const SETUP_TONES = ["first", "second", "good", "bad", "doubt", "faint"];

function namedSetups(report) {
  const settings = (setup) => Object.entries(setup.settings).map((entry) => entry.join("=")).join(" ");
  const named = (setup, role) =>
    ({ ...setup, name: [role, setup.tensorflow, settings(setup)].filter(Boolean).join(", ") });
  if (report.sweep) return report.sweep.map((setup) => named(setup));
  return report.base ? [named(report, "this setup"), named(report.base, "base")] : [named(report)];
}

function latencyChart(setups, charts, signature) {
  const curves = setups
    .map((setup, i) => ({ setup, tone: SETUP_TONES[i % SETUP_TONES.length], us: charts.setups[i].percentiles_us[signature] }))
    .filter((curve) => curve.us?.length);
  if (!curves.length) return null;
  const percents = [...curves[0].us.keys()];
  const all = curves.flatMap((curve) => curve.us);
  // One slow run would flatten the rest, on a linear scale.
  const logarithmic = largest(all) > 20 * smallest(all) && decadeScale(all, duration);
  const heights = curves.map((curve) => (logarithmic ? curve.us.map(logarithmic.place) : curve.us));
  const describe = (i) => `p${i}: ${curves.map((curve) => `${duration(curve.us[i])} (${curve.setup.name})`).join("; ")}`;
  return [legend(curves.map((curve) => [curve.setup.name, curve.tone])), plot("Latency by percentile", {
    data: [percents, ...heights], series: curves.map((curve) => line(curve.tone)),
    x: [0, 100], y: logarithmic ? logarithmic.range : [0, largest(all) * 1.05 || 1],
    axes: [wholeAxis("percentile"), logarithmic ? logarithmic.axis("time") : axis("time", duration, { size: 72 })],
    items: itemsAlong(percents, heights[0], describe, 50),
  })];
}

function latencySection(setups, charts) {
  const signatures = setups[0].signatures;
  const others = [...signatures.keys()].filter((i) => i !== charts.main && signatures[i].runs > 1).slice(0, 50);
  return section("Latency", setups[0].signature, latencyChart(setups, charts, charts.main),
    others.map((i) => folded(signatures[i].signature, () => latencyChart(setups, charts, i))));
}

const ratioText = (one) =>
  one.ratio == null ? null : `${times(one.ratio)} (${figure(one.ratio_low)} to ${figure(one.ratio_high)})`;

function benchPage({ report, charts }) {
  const setups = namedSetups(report);
  const node = [textColumn("Node", "node"), textColumn("Op", "op"), textColumn("In", "in")];
  const total = numberColumn("Total", "total_us", duration);
  const pace = [
    numberColumn("Median", "median_us", duration), numberColumn("p99", "p99_us", duration),
    numberColumn("First call", "first_call_us", duration), total, numberColumn("Ratio", "ratio", times),
    numberColumn("Peak memory", "peak_bytes", bytes),
  ];
  const change = numberColumn("Change", (op) => op.total_us - op.base_total_us, (us) => (us > 0 ? "+" : "") + duration(us));
  return {
    leadsWithText: report.failed,
    tone: { slower: "doubt", faster: "good" }[report.change] ?? (report.gate ? null : "plain"),
    tiles: {
      "Time ÷ base (95% interval)": ratioText(report), Median: duration(report.median_us), p99: duration(report.p99_us),
      "First call": duration(report.first_call_us), "Peak memory": bytes(report.peak_bytes),
      Results: report.results && toned(toneOf(report.results), report.results),
    },
    sections: [
      section("Notes", "", [report.finding, ...report.notes].map((note) => note && html("p", {}, note))),
      latencySection(setups, charts),
      growthSections(report),
      setups.length > 1 && section("Setups", "", table("setups", [textColumn("Setup", "name"), ...pace], setups)),
      section("Ops that changed", "", table("changes",
        [...node, numberColumn("Base", "base_total_us", duration), total, change], report.change === "same" ? [] : report.op_changes)),
      section("Ops", "", table("ops", [...node, numberColumn("Median", "median_us", duration), total], report.ops)),
      section("Op types", "", table("op types", [textColumn("Op", "name"), numberColumn("Nodes", "nodes"), total], report.op_types)),
      setups.slice(0, 2).map((setup, i) => section(`Timeline: ${setup.name}`, "The ops of one traced call.",
        timeline("Timeline of ops", charts.setups[i].timeline, (name) => name.replace("device:", "")))),
      section("Signatures", "", table("signatures",
        [textColumn("Signature", "signature"), numberColumn("Calls", "calls"), ...pace], report.signatures)),
    ],
  };
}
