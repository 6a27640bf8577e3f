// The legal moves, as buttons and as places on the board. No input plays one that was not chosen.
"use strict";

const MOST_UNFOLDED = 4;
const DOUBLE_TAP = 400; // milliseconds

let clicked = []; // the places clicked so far, towards a move that takes several
let lastPress = null;
let isRepeat = false;

// The second half of a double click lands on whatever has since taken the place of the first's
// target, which may have been a move, a dialog's button or an alert.
addEventListener(
  "click",
  (event) => {
    const { clientX: x, clientY: y, timeStamp } = event;
    const { box, time } = lastPress ?? {};
    const isQuick =
      event.detail > 1 || (event.pointerType === "touch" && timeStamp - time < DOUBLE_TAP);
    isRepeat = isQuick && box && x >= box.left && x <= box.right && y >= box.top && y <= box.bottom;
    lastPress = {
      box: event.target.closest("button, #alerts")?.getBoundingClientRect(),
      time: timeStamp,
    };
  },
  { capture: true },
);

const onChoice = (respond) => () => void (isRepeat || respond());

const playMove = (number) => act("move", { actions: view.moves[number].actions });

function moveButton(number) {
  const { text, words, effects, warns } = view.moves[number];
  const button = element("button", {
    type: "button",
    className: warns ? "move warns" : "move",
    title: text,
  });
  button.dataset.move = number;
  button.append(
    element("span", {}, sentence(words), element("small", {}, effects.join(" "))),
    element("b"),
  );
  button.onclick = onChoice(() => playMove(number));
  button.onmouseenter = button.onfocus = () => outlineMove(number);
  button.onmouseleave = button.onblur = () => outlineMove(null);
  return button;
}

/** The words that the texts share, with a gap for those in which they differ. */
function pattern(texts) {
  const [first, ...others] = texts.map((text) => text.split(" "));
  const shared = first.map((word, n) => (others.every((words) => words[n] === word) ? word : "…"));
  return shared.join(" ").replace(/…( …)+/g, "…");
}

/** Many moves of one piece, or many whose notation begins with the same two words, are folded. */
function moveList() {
  const kindOf = ({ text, actions }) => text.split(" ", actions.length > 1 ? 1 : 2).join(" ");
  const verbOf = (number) => view.moves[number].words.split(" ", 1)[0];
  const inOrder = (a, b) =>
    view.moves[a].words.localeCompare(view.moves[b].words, "en", { numeric: true });
  const sorted = [...Map.groupBy(view.moves.keys(), verbOf).values()].flatMap((numbers) =>
    numbers.sort(inOrder),
  );
  const kinds = [...Map.groupBy(sorted, (number) => kindOf(view.moves[number])).values()];
  const isLong = (numbers) => numbers.length > MOST_UNFOLDED && kinds.length > 1;
  const fold = (numbers) => {
    const words = sentence(pattern(numbers.map((number) => view.moves[number].words)));
    const summary = element("summary", {}, `${words} (${numbers.length} moves)`, element("b"));
    return element("details", {}, summary, ...numbers.map(moveButton));
  };
  return [
    ...kinds
      .filter((numbers) => !isLong(numbers))
      .flat()
      .map(moveButton),
    ...kinds.filter(isLong).map(fold),
  ];
}

/** A hint changes nothing but the odds, which have their room already. */
function showMoves() {
  const list = byId("moves");
  const hadFocus = list.contains(document.activeElement);
  if (update(list, [view.position, view.moves.length], moveList)) {
    clicked = [];
    list.scrollTop = 0;
    if (hadFocus) list.focus({ preventScroll: true }); // on no move, so that Enter plays none
  }
  for (const row of list.querySelectorAll(".move, summary")) {
    const buttons = row.matches(".move") ? [row] : [...row.parentNode.querySelectorAll(".move")];
    const odds = buttons
      .map((button) => view.moves[button.dataset.move].odds)
      .filter((each) => each !== null);
    row.lastChild.textContent = odds.length ? percent(odds.reduce((a, b) => a + b)) : "";
  }
}

/** For each place that can follow these clicks, the moves that it leads towards or completes. */
function choicesAfter(places) {
  const choices = new Map();
  for (const number of view.moves.keys()) {
    for (const route of routesOf(number)) {
      const place = route[places.length];
      if (!place || JSON.stringify(route.slice(0, places.length)) !== JSON.stringify(places))
        continue;
      const choice = choices.get(JSON.stringify(place)) ?? {
        place,
        route: [...places, place],
        moves: new Set(),
      };
      choice.moves.add(number);
      if (route.length === choice.route.length) choice.completes = number;
      choices.set(JSON.stringify(place), choice);
    }
  }
  return [...choices.values()];
}

function showTargets() {
  byId("panels")
    .querySelectorAll(".target")
    .forEach((target) => target.remove());
  const first = choicesAfter([]);
  if (clicked.length) {
    // Later targets lie over earlier ones, and a tower may move to the space where it stands.
    first
      .filter((choice) => choice.completes === undefined)
      .forEach((choice) => addTarget(choice, "idle"));
    addTarget({ place: clicked.at(-1), route: [], moves: [] }, "chosen");
    choicesAfter(clicked).forEach((choice) => addTarget(choice, "next"));
  } else {
    first.forEach((choice) => addTarget(choice, choice.place.box?.[3] < 30 ? "small" : ""));
  }
}

function addTarget({ place, route, moves, completes }, style) {
  const told = [...moves].map((number) => view.moves[number]);
  const lines = told.map(({ words, effects }) => [`${sentence(words)}.`, ...effects].join(" "));
  const warns = told.length && told.every((move) => move.warns) ? "warns" : "";
  // The keyboard has the list of moves, so these stay out of its way.
  const title = lines.join("\n") || "Choose something else";
  const target = element("button", { className: `target ${style} ${warns}`, title, tabIndex: -1 });
  target.onclick = onChoice(() =>
    completes === undefined ? setClicked(route) : playMove(completes),
  );
  layOver(target, place);
}

function setClicked(places) {
  clicked = places;
  showTargets();
}

function focusAnotherMove(offset) {
  const stops = [...byId("moves").querySelectorAll(".move, summary")].filter((stop) =>
    stop.checkVisibility(),
  );
  const place = stops.indexOf(document.activeElement);
  stops.at(place < 0 ? Math.min(offset, 0) : (place + offset) % stops.length)?.focus();
}

byId("panels").onclick = (event) => event.target.closest(".target") || setClicked([]);
