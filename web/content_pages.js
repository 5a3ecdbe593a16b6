// The pages of watch and inspect. The page of bench uses growthSections too.

function magnitudeSection(magnitudes, unit) {
  if (!magnitudes?.call.length) return null;
  const { call: calls, largest: sizes, bad } = magnitudes;
  const scale = decadeScale(sizes, figure, { zero: "0", infinity: "NaN or inf" });
  const heights = sizes.map(scale.place);
  const describe = (i) => `${unit} ${calls[i]}: largest ${figure(sizes[i])}, ${count(bad[i])} NaN or infinite`;
  return section(`Largest value over ${unit}s`, "A value that grows before a NaN points to an overflow.",
    plot("Largest value", {
      data: [calls, heights, bad.map((elements) => (elements ? scale.place(Infinity) : null))],
      series: [dots("first"), dots("bad")], x: padded(calls), y: scale.range,
      axes: [wholeAxis(unit), scale.axis("magnitude")],
      items: itemsAlong(calls, heights, describe, Math.max(0, bad.findIndex(Boolean))),
    }));
}

const alarming = (elements) => (elements ? toned("bad", count(elements)) : "0");

// `summaryOf` finds a row's summary.
const tensorColumns = (summaryOf) => [
  textColumn("Tensor", (row) => `${row.node}:${row.slot}`), textColumn("Op", "op"),
  textColumn("Type", (row) => row.dtype && `${row.dtype}[${row.shape}]`), numberColumn("Times", (row) => (row.run == null ? row.values : null)),
  ...["Min", "Max", "Mean"].map((name) => numberColumn(name, (row) => summaryOf(row)?.[name.toLowerCase()], figure)),
  numberColumn("NaN", (row) => summaryOf(row)?.nan, alarming),
  numberColumn("Inf", (row) => summaryOf(row) && summaryOf(row).positive_inf + summaryOf(row).negative_inf, alarming),
  numberColumn("Zero", (row) => summaryOf(row)?.zero),
];

function watchPage({ report, charts }) {
  const bad = report.first_nan_or_inf;
  return {
    tone: bad ? "doubt" : "plain",
    tiles: {
      "First NaN or infinity": bad ? toned("bad", `${bad.node}:${bad.slot} in call ${bad.call}`) : "none",
      Tensors: count(report.tensors), Calls: count(report.calls), "Failed calls": count(report.failed_calls),
    },
    sections: [
      section("Errors", "", report.errors.map((error) => html("p", {}, error))),
      magnitudeSection(charts.magnitudes, "call"),
      section("Tensors", "", table("tensors", tensorColumns((row) => row), report.nodes)),
    ],
  };
}

function callsOf(spans) {
  return spans?.call.map((call, i) =>
    ({ call, name: spans.names[spans.name[i]], ok: spans.ok[i] ? "ok" : "failed or unfinished", us: spans.duration_us[i] }));
}

function growthSections({ retracing = [], memory }) {
  const calls = memory?.points.map((point) => point.call) ?? [];
  const sizes = memory?.points.map((point) => point.bytes);
  const leak = memory?.leak_bytes_per_call;
  return [
    section("Retracing", "These functions were traced again and again.", table("retracing", [
      textColumn("Function", "function"), numberColumn("Traces", "traces"), numberColumn("Cost, at most", "cost_us", duration),
      textColumn("Why", "reason"), textColumn("Remedy", "remedy"),
    ], retracing)),
    section("Memory over calls", `The recorded process's resident memory.${leak ? ` It keeps growing, by ${bytes(leak)} a call.` : ""}`,
      calls.length > 1 && plot("Memory over calls", {
        data: [calls, sizes], series: [line("first")], x: padded(calls), y: [smallest(sizes) * 0.99, largest(sizes) * 1.01],
        axes: [wholeAxis("call"), axis("", bytes, { size: 72 })],
        items: itemsAlong(calls, sizes, (i) => `call ${calls[i]}: ${bytes(sizes[i])}`, calls.length - 1),
      })),
  ];
}

function inspectPage({ report, charts }) {
  const listed = (key) => (row) => row[key].join(", ");
  const losses = section("What is missing", "", report.losses.map((loss) => html("p", {}, loss)));
  const tone = report.complete ? "plain" : "doubt";
  if (report.source === "dump") {
    return {
      tone, leadsWithText: true,
      sections: [losses, magnitudeSection(charts.magnitudes, "run"), section("Tensors", "",
        table("tensors", [numberColumn("Run", "run", String), ...tensorColumns((row) => row.summary)], report.list))],
    };
  }
  return {
    tone, leadsWithText: Boolean(report.model),
    tiles: report.model ? {} : {
      Calls: count(report.calls.total), Failed: count(report.calls.failed), Unfinished: count(report.calls.unfinished),
      Processes: count(report.processes), Duration: duration(report.duration_us),
      Fed: bytes(report.bytes.fed), Fetched: bytes(report.bytes.fetched),
    },
    sections: [
      losses,
      section("Timeline", "A lane for each process and thread. Failed calls are red.", timeline("Timeline of calls", charts.timeline)),
      growthSections(report),
      section("Signatures", "", table("signatures", [
        textColumn("Feeds", listed("feeds")), textColumn("Fetches", listed("fetches")), textColumn("Targets", listed("targets")),
        numberColumn("Calls", "calls"), numberColumn("Failed", "failed"), numberColumn("Total", "total_us", duration),
      ], report.signatures)),
      section("Calls", "", table("calls", [
        numberColumn("Call", "call", String), textColumn("What", "name"), textColumn("Ending", "ok"), numberColumn("Took", "us", duration),
      ], callsOf(charts.timeline))),
      section("Files", "", table("files",
        [textColumn("Path", "path"), textColumn("Kind", "kind"), numberColumn("Size", "bytes", bytes)], report.files)),
    ],
  };
}
