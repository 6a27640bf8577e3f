// Steps through the frames that the page holds: one for each decision, and one for the end.

const game = JSON.parse(byId("data").textContent);
const lastFrame = game.frames.length - 1;
const moveCursor = game.analyst ? drawGraph(byId("graph"), game, seek) : () => {};
let current = 0;

/** A text is stored as ranges of the lines that all frames share. */
const unpacked = (runs) => runs && runs.flatMap((run) => game.lines.slice(...run)).join("\n");
const lossOf = (mistake) => Number(mistake.loss.toPrecision(2));

function seek(wanted) {
  current = Math.min(Math.max(wanted, 0), lastFrame);
  const frame = game.frames[current];
  showPosition(unpacked(frame.svg), unpacked(frame.text));
  outlineRoute(frame.route);
  showLog(byId("news"), frame.told);
  byId("scrub").value = current;
  byId("status").textContent = frame.played ? `Decision ${current + 1} of ${lastFrame}` : "The last position";
  byId("played").textContent = frame.played ? `Player ${frame.player} now plays: ${frame.played}.` : ending(frame);
  if (game.analyst) showAnalysis(frame);
  history.replaceState(null, "", `#${current + 1}`); // so that a reload or a link comes back here
}

function ending({ returns }) {
  if (!returns) return "The record stops before the end of the game.";
  return `Returns: ${returns.map((value, seat) => `player ${seat} ${signed(value)}`).join(", ")}.`;
}

function showAnalysis({ values, favourites, mistake }) {
  moveCursor(current);
  byId("legend").replaceChildren(
    ...Array.from({ length: game.players }, (_, seat) =>
      element("span", { className: `seat-${seat}` }, `Player ${seat}: ${values ? signed(values[seat]) : "unknown"}`),
    ),
  );
  byId("verdict").textContent = mistake && `This lowers the mover's expected return by ${lossOf(mistake)}. Better: ${mistake.better}.`;
  byId("advice").textContent = favourites.length ? `${game.analyst.name} prefers:` : "";
  byId("favourites").replaceChildren(
    ...favourites.map(([words, odds]) => element("li", {}, sentence(words), element("b", {}, percent(odds)))),
  );
}

function mistakeButton(frame, rank) {
  const { player, played, mistake } = game.frames[frame];
  return element(
    "button",
    { type: "button", className: `move seat-${player}`, onclick: () => seek(frame) },
    element("span", {}, `${rank + 1}. Player ${player}, decision ${frame + 1}: ${played}`),
    element("b", {}, `−${lossOf(mistake)}`),
  );
}

const steps = {
  first: ["Home", () => 0],
  back: ["ArrowLeft", () => current - 1],
  next: ["ArrowRight", () => current + 1],
  last: ["End", () => lastFrame],
};
for (const [id, [key, target]] of Object.entries(steps)) {
  byId(id).onclick = () => seek(target());
  document.addEventListener("keydown", (event) => {
    if (event.key !== key || hasModifier(event) || event.target.closest("pre")) return;
    event.preventDefault();
    seek(target());
  });
}
byId("scrub").max = lastFrame;
byId("scrub").oninput = () => seek(byId("scrub").valueAsNumber);
byId("about").textContent = game.about.filter(Boolean).join(" · ");
if (game.analyst) {
  byId("analysis").hidden = byId("review").hidden = false;
  byId("method").textContent = game.analyst.method;
  byId("mistakes").append(...(game.mistakes.length ? game.mistakes.map(mistakeButton) : ["None was found."]));
}
seek((parseInt(location.hash.slice(1), 10) || 1) - 1);
