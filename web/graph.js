// The ops around the culprit, with data flowing from left to right.

const NODE_STATES = {
  unseen: ["not observed", ""], identical: ["identical", "good"], close: ["close", "doubt"],
  differs: ["differs", "bad"], finite: ["finite", "good"], poisoned: ["NaN or inf", "bad"],
};

function culpritGraph(nodes) {
  if (!nodes?.length) return null;
  const [WIDTH, HEIGHT, STEP_X, STEP_Y, LETTERS] = [168, 44, 206, 56, 24];
  const levels = [...new Set(nodes.map((node) => node.level))].sort((a, b) => a - b);
  const columns = levels.map((level) => nodes.filter((node) => node.level === level));
  const tallest = largest(columns.map((column) => column.length));
  const places = new Map(columns.flatMap((column, across) => column.map((node, down) =>
    [node, [4 + across * STEP_X, 4 + (down + (tallest - column.length) / 2) * STEP_Y]])));
  const shortened = (text) => (text.length > LETTERS ? `…${text.slice(1 - LETTERS)}` : text);
  const readout = html("p", { class: "readout" });

  const edges = nodes.flatMap((node) => node.inputs.map((input) => {
    const [[fromX, fromY], [toX, toY]] = [places.get(nodes[input]), places.get(node)];
    const [start, end] = [fromY + HEIGHT / 2, toY + HEIGHT / 2];
    const d = `M${fromX + WIDTH},${start} C${fromX + WIDTH + 20},${start} ${toX - 24},${end} ${toX - 2},${end}`;
    return svg("path", { d, "marker-end": "url(#arrow)" });
  }));
  const boxes = columns.flat().map((node) => {
    const [state, tone] = NODE_STATES[node.state];
    const isCulprit = node === nodes[0];
    const iteration = node.iteration == null ? "" : ` in iteration ${node.iteration}`;
    const label = `${isCulprit ? "The culprit: " : ""}${node.node} (${node.op})${iteration}: ${state}`;
    const show = () => { readout.textContent = label; };
    return svg("g", {
      class: `${tone} ${isCulprit ? "culprit" : ""}`, transform: `translate(${places.get(node)})`,
      tabindex: 0, role: "img", "aria-label": label, focus: show, pointerenter: show,
    },
    svg("rect", { width: WIDTH, height: HEIGHT, rx: 6 }),
    svg("text", { x: WIDTH / 2, y: 18 }, shortened(node.node)),
    svg("text", { x: WIDTH / 2, y: 35 }, shortened(`${node.op}: ${state}`)));
  });
  const arrow = svg("marker", { id: "arrow", refX: 6, refY: 3, markerWidth: 7, markerHeight: 7, orient: "auto" },
    svg("path", { d: "M0,0 L6,3 L0,6 z" }));
  const size = { width: (levels.length - 1) * STEP_X + WIDTH + 8, height: (tallest - 1) * STEP_Y + HEIGHT + 8 };
  return [html("div", { class: "scroll" }, svg("svg", { class: "graph", ...size }, arrow, edges, boxes)), readout];
}
