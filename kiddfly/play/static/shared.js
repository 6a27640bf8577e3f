// What the page for play and the replay page share. Text from a game only ever becomes text nodes.
"use strict";

const byId = (id) => document.getElementById(id);
const percent = (odds) => (odds < 0.005 ? "<1%" : `${Math.round(100 * odds)}%`);
const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function showLog(list, lines) {
  list.replaceChildren(
    ...lines.map(([seat, text]) => element("li", { className: `seat-${seat}` }, text)),
  );
  list.scrollTop = list.scrollHeight;
}

/** A game with no drawing has no `svg`, and is shown by its text alone. */
function showPosition(svg, text) {
  byId("text").textContent = text;
  if (byId("frame").hidden !== !svg) byId("as-text").open = !svg;
  byId("frame").hidden = !svg;
  byId("board").replaceChildren();
  if (!svg) return;
  const picture = new DOMParser().parseFromString(svg, "image/svg+xml").documentElement;
  const { width, height } = picture.viewBox.baseVal;
  picture.setAttribute("role", "img");
  picture.setAttribute("aria-label", "The board. The position is given as text below.");
  byId("board").style.setProperty("--ratio", width / height);
  byId("board").append(picture);
}

/** Lay an element over a box of the board, which is given in the SVG's own units. */
function layOver(overlay, [left, top, width, height]) {
  const whole = byId("board").querySelector("svg").viewBox.baseVal;
  Object.assign(overlay.style, {
    left: `${(100 * left) / whole.width}%`,
    top: `${(100 * top) / whole.height}%`,
    width: `${(100 * width) / whole.width}%`,
    height: `${(100 * height) / whole.height}%`,
  });
  byId("board").append(overlay);
}

function outlineRoute(route) {
  byId("board").querySelectorAll(".outline").forEach((outline) => outline.remove());
  route.forEach((box) => layOver(element("div", { className: "outline" }), box));
}

const hasModifier = (event) => event.ctrlKey || event.metaKey || event.altKey;

byId("enlarge").onclick = () => {
  byId("enlarge").setAttribute("aria-pressed", byId("frame").classList.toggle("enlarged"));
};
