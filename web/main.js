// Puts the answer first, then the command's own sections.

const PAGES = {
  replay: replayPage, compare: comparePage, diff: diffPage, check: checkPage, explain: explainPage,
  bench: benchPage, watch: watchPage, inspect: inspectPage,
};

function themeButton() {
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  const root = document.documentElement;
  const button = html("button", { click: () => apply(root.dataset.theme !== "dark") });
  function apply(isDark) {
    root.dataset.theme = isDark ? "dark" : "light";
    button.textContent = isDark ? "Light" : "Dark";
    for (const chart of charts) chart.redraw(false, true);
  }
  prefersDark.addEventListener("change", () => apply(prefersDark.matches));
  apply(prefersDark.matches);
  return button;
}

// The terminal's lines, laid out to wrap. A run of lines with aligned columns stays a table.
function prose(lines) {
  const blocks = [];
  lines.forEach((text, i) => {
    const isAligned = /\S {2,}\S/.test(text);
    if (isAligned && blocks.at(-1)?.isAligned && lines[i - 1]) blocks.at(-1).text += `\n${text}`;
    else if (text.trim()) blocks.push({ text, isAligned, isApart: i > 0 && !lines[i - 1] });
  });
  return html("div", { class: "prose" }, blocks.map(({ text, isAligned, isApart }) => {
    if (isAligned) return pre(text);
    const [, indent, label, words] = text.match(/^( *)((?:cause|remedy|note|confirmed|retracing|memory|kernels|graphs|speed|not counted):)?(.*)/s);
    const style = `margin-left: ${Math.max(0, indent.length - 2) * 0.6}em`;
    return html("p", { class: `${indent ? "" : "lead"} ${isApart ? "apart" : ""}`, style }, label && html("strong", {}, label), words);
  }));
}

function showPage(page) {
  const theme = themeButton();
  const view = PAGES[page.command](page);
  const [headline, ...rest] = page.text.split("\n");
  const tone = page.exit === 0 ? view.tone ?? "good" : page.exit === 1 ? "bad" : "doubt";
  const [, answer = "", after] = headline.match(/^([a-z -]+(?=:))?(.*)/s);
  document.title = `${headline} · tfreplay`;
  filled(document.querySelector("main"), {}, [
    html("header", { class: tone },
      html("div", { class: "bar" }, faint(`tfreplay ${page.command} ${page.source}`), theme),
      html("h1", {}, toned(tone, answer), after),
      page.report.settings_files?.map(({ file, flags }) =>
        html("p", { class: "applied" }, `${file} was applied: `, html("code", {}, flags))),
      view.tiles && tiles(view.tiles),
      view.leadsWithText ? prose(rest) : folded("As text", () => pre(page.text)),
      page.next && html("p", {}, "Next: ", html("code", { class: "next" }, page.next))),
    view.sections,
    charts.length > 0 && faint(`In a chart: ${KEYS_HELP}`),
  ]);
}

showPage(JSON.parse(document.getElementById("data").textContent));
