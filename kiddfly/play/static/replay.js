// Steps through the frames that the page holds: one for each move, and one for the end.

const MOST_LISTED = 5;

const game = JSON.parse(byId("data").textContent);
const lastFrame = game.frames.length - 1;
const largest = game.mistakes.slice(0, MOST_LISTED);
byId("analysis").hidden = !game.analyst;
const moveCursor = game.analyst ? drawGraph(byId("graph"), game, largest, seek) : () => {};
let current = 0;

/** A text is stored as ranges of the lines that all frames share, and an entry as one line. */
const unpacked = (runs) => runs.flatMap((run) => game.lines.slice(...run)).join("\n");
const unpackedPart = (part) =>
  part.svg ? { ...part, svg: unpacked(part.svg) } : JSON.parse(game.lines[part]);
const unpackedPanel = (panel) => ({
  ...panel,
  parts: panel.parts.map(unpackedPart),
  narrow: panel.narrow && unpackedPart(panel.narrow),
});
const lossOf = (mistake) => Number(mistake.loss.toPrecision(2));

function seek(wanted) {
  current = Math.min(Math.max(wanted, 0), lastFrame);
  const frame = game.frames[current];
  showPosition(frame.board.map(unpackedPanel), unpacked(frame.text), frame.player);
  outlineMove(0);
  const told = game.log
    .filter(([, , , foldedAt]) => foldedAt === null || frame.step <= foldedAt)
    .map(([seat, name, lines]) => [seat, name, lines.filter(([step]) => step < frame.step)]);
  byId("scrub").value = current;
  byId("turn").className = `seat-${frame.player}`;
  byId("status").textContent = frame.played
    ? `Move ${current + 1} of ${lastFrame}`
    : "The last position";
  byId("played").textContent = frame.played ? aboutToPlay(frame) : ending(frame);
  if (game.analyst) showAnalysis(frame);
  showLog(
    told.filter(([, , lines]) => lines.length),
    game.frames[current - 1]?.step ?? 0,
  );
  history.replaceState(null, "", `#${current + 1}`); // so that a reload or a link comes back here
}

const aboutToPlay = ({ player, played }) =>
  [`${game.names[player]} now plays: ${played.words}.`, ...played.effects].join(" ");

function ending({ status }) {
  const [, kind, text] = game.log.at(-1)?.[2].at(-1) ?? [];
  return kind === "end" ? text : `The record stops here. ${status}`;
}

function showAnalysis({ values, favourites }) {
  moveCursor(current);
  byId("legend").replaceChildren(
    ...game.names.map((name, seat) =>
      element(
        "span",
        { className: `swatch seat-${seat}` },
        `${name}: ${values ? signed(values[seat]) : "?"}`,
      ),
    ),
  );
  const mistake = game.mistakes.find(({ frame }) => frame === current);
  byId("verdict").textContent = mistake
    ? `By ${game.analyst.judge_name}, this turn loses ${lossOf(mistake)}.\nPlayed: ${mistake.played}.\nBetter: ${mistake.better}.`
    : "";
  [...byId("mistakes").children].forEach(
    (button, rank) => (button.ariaCurrent = largest[rank] === mistake),
  );
  byId("advice").textContent = favourites.length ? `${game.analyst.name} prefers:` : "";
  byId("favourites").replaceChildren(
    ...favourites.map(([words, odds]) =>
      element("li", {}, sentence(words), element("b", {}, percent(odds))),
    ),
  );
}

function mistakeButton(mistake, rank) {
  const { player, played, frame } = mistake;
  return element(
    "button",
    {
      type: "button",
      className: `move seat-${player}`,
      title: sentence(played),
      onclick: () => seek(frame),
    },
    element("span", {}, `${rank + 1}. ${game.names[player]}, move ${frame + 1}: ${played}`),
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
    if (event.key !== key || isNotOurs(event)) return;
    event.preventDefault();
    seek(target());
  });
}
byId("scrub").max = lastFrame;
byId("scrub").oninput = () => seek(byId("scrub").valueAsNumber);
byId("about").textContent = game.about.filter(Boolean).join(" · ");
showGuide(game.guide);
if (game.analyst) {
  byId("method").textContent = game.analyst.method;
  byId("review").textContent =
    `${largest.length ? "Largest mistakes" : "No mistake found"}, by ${game.analyst.judge_name}`;
  byId("mistakes").append(...largest.map(mistakeButton));
}
const followAddress = () => seek((parseInt(location.hash.slice(1), 10) || 1) - 1);
addEventListener("hashchange", followAddress);
onResize(() => seek(current));
followAddress();
