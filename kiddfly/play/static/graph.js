// The graph of each seat's value through a game.

const GRAPH = { width: 290, height: 110, left: 42, right: 14, top: 13, bottom: 20 };
const DASHES = ["", "5 3", "1 3", "7 3 1 3"]; // so that colour is not all that tells seats apart

const signed = (value) =>
  (value >= 0.005 ? "+" : "") + Number(value.toFixed(Math.abs(value) < 10 ? 2 : 1));

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, value));
  made.append(...children);
  return made;
}

/** Draw the graph, which calls `seek` with the frame under the pointer. Returns a cursor's mover. */
function drawGraph(graph, { frames, names }, mistakes, seek) {
  const { width, height, left, right, top, bottom } = GRAPH;
  const known = frames.flatMap((frame) => frame.values ?? []);
  const low = known.reduce((a, b) => Math.min(a, b), 0);
  const high = known.reduce((a, b) => Math.max(a, b), 0) || Number(low === 0);
  const lastFrame = Math.max(frames.length - 1, 1);
  const x = (frame) => left + (frame / lastFrame) * (width - left - right);
  const y = (value) => top + ((high - value) / (high - low)) * (height - top - bottom);

  graph.setAttribute("viewBox", `0 0 ${width} ${height}`);
  for (const level of new Set([low, 0, high])) {
    graph.append(
      shape("line", { class: "axis", x1: left, x2: width - right, y1: y(level), y2: y(level) }),
    );
    if (level === 0 || Math.abs(y(level) - y(0)) > 12) {
      graph.append(
        shape("text", { x: left - 3, y: y(level) + 4, "text-anchor": "end" }, signed(level)),
      );
    }
  }
  graph.append(shape("text", { x: left, y: height - 2 }, "start"));
  graph.append(shape("text", { x: width - right, y: height - 2, "text-anchor": "end" }, "end"));
  for (let seat = 0; seat < names.length; seat += 1) {
    const points = frames.flatMap(({ values }, n) =>
      values ? [`${x(n)},${y(values[seat])}`] : [],
    );
    const dashes = DASHES[seat % DASHES.length];
    graph.append(
      shape("polyline", {
        class: `value seat-${seat}`,
        points: points.join(" "),
        "stroke-dasharray": dashes,
      }),
    );
  }
  const cursor = shape("line", { class: "cursor", y1: top - 6, y2: height - bottom + 6 });
  graph.append(cursor);
  // The largest is drawn last, and so on top.
  for (const [rank, { frame: n, player }] of [...mistakes.entries()].reverse()) {
    const { values } = frames[n];
    const marker = shape(
      "g",
      { class: `mistake seat-${player}`, transform: `translate(${x(n)} ${y(values[player])})` },
      shape("circle", { r: 12, class: "reach" }),
      shape("circle", { r: 8 }),
      shape("text", { y: 4, "text-anchor": "middle" }, String(rank + 1)),
    );
    marker.dataset.frame = n;
    graph.append(marker);
  }

  graph.onpointerdown = graph.onpointermove = (event) => {
    if (!event.buttons) return;
    const bounds = graph.getBoundingClientRect();
    const across = ((event.clientX - bounds.left) * width) / bounds.width;
    const pointed = Math.round(((across - left) / (width - left - right)) * lastFrame);
    seek(Number(event.target.closest(".mistake")?.dataset.frame ?? pointed));
  };
  return (frame) => ["x1", "x2"].forEach((end) => cursor.setAttribute(end, x(frame)));
}
