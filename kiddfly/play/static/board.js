// Lays out a position's panels, and finds the places in them where moves are played.
"use strict";

/** For each part on show, its element and each move's routes there. A route is a list of boxes. */
let shownParts = [];

function picture(svg) {
  const parsed = new DOMParser().parseFromString(svg, "image/svg+xml").documentElement;
  parsed.setAttribute("aria-hidden", true); // the position is also given as text
  return parsed;
}

function entryElement({ tag, text, value, icon }) {
  const made = element("div", { className: text || value ? "entry" : "entry heading" });
  if (icon) made.append(picture(icon));
  made.append(element("span", {}, element("i", {}, tag), " ", text), element("b", {}, value));
  made.hidden = !(tag || text || value || icon);
  return made;
}

function partElement(part) {
  if (!part.svg) {
    const made = entryElement(part);
    const routes = [];
    if (part.move !== null) routes[part.move] = [[null]];
    shownParts.push({ element: made, routes });
    return made;
  }
  const made = element("div", { className: "drawing" }, picture(part.svg));
  const { width, height } = made.firstChild.viewBox.baseVal;
  made.style.setProperty("--least", `${part.least_width}px`);
  made.style.setProperty("--width", `${width}px`);
  made.style.setProperty("--ratio", width / height);
  shownParts.push({ element: made, routes: part.routes, width, height });
  return element("div", { className: "frame" }, made);
}

/** In a narrow window the panels have no box of their own, and take the page's width. */
const roomForBoard = () =>
  byId("position").offsetWidth || document.querySelector("main").clientWidth - 12;

function panelElement({ title, value, seat, parts, narrow }, place) {
  const isCramped = narrow && roomForBoard() < parts[0].least_width;
  const shown = isCramped ? [narrow, ...parts.slice(1)] : parts;
  const role = place === 0 ? "board" : seat === null ? "shared" : `player seat-${seat}`;
  const made = element("section", { className: `panel ${role}` });
  made.style.setProperty("--basis", `${shown[0]?.least_width ?? 0}px`);
  if (title) made.append(element("h2", {}, title, " ", element("span", {}, value)));
  made.append(...shown.map(partElement));
  return made;
}

/** A game with no drawing has no panels, and is shown by its text alone. */
function showPosition(panels, text, player, firstSeat = 0) {
  byId("text").textContent = text;
  if (document.body.classList.contains("undrawn") !== !panels.length)
    byId("as-text").open = !panels.length;
  document.body.classList.toggle("undrawn", !panels.length);
  const scrolled = byId("panels").querySelector(".frame")?.scrollLeft;
  const seats = panels.filter(({ seat }, place) => place && seat !== null);
  const first = Math.max(
    seats.findIndex(({ seat }) => seat === firstSeat),
    0,
  );
  const ordered = [
    ...panels.filter((panel) => !seats.includes(panel)),
    ...seats.slice(first),
    ...seats.slice(0, first),
  ];
  shownParts = [];
  byId("panels").replaceChildren(...ordered.map(panelElement));
  byId("panels").querySelector(`.player.seat-${player}`)?.classList.add("to-move");
  byId("panels")
    .querySelector(".frame")
    ?.scrollTo(scrolled ?? 0, 0);
}

/** Each way to play a move, as a list of places. A place is a part and a box, or all of a part. */
const routesOf = (move) =>
  shownParts.flatMap(({ routes }, part) =>
    (routes[move] ?? []).map((route) => route.map((box) => ({ part, box }))),
  );

function layOver(overlay, { part, box }) {
  const { element: holder, width, height } = shownParts[part];
  const shares = box
    ? [box[0] / width, box[1] / height, box[2] / width, box[3] / height]
    : [0, 0, 1, 1];
  ["left", "top", "width", "height"].forEach(
    (side, n) => (overlay.style[side] = `${100 * shares[n]}%`),
  );
  holder.append(overlay);
}

function outlineMove(move, style = "outline") {
  byId("panels")
    .querySelectorAll(`.${style}`)
    .forEach((outline) => outline.remove());
  routesOf(move)[0]?.forEach((place) => layOver(element("div", { className: style }), place));
}

/** Call back when the panels' room changes, as another drawing may then fit. */
function onResize(respond) {
  let width = roomForBoard();
  addEventListener("resize", () => width !== (width = roomForBoard()) && respond());
}
