// Shows what the server sends, and sends back what the person chose. It knows no game's rules.
"use strict";

const POLL_WHILE_BUSY = 80;
const POLL_WHILE_IDLE = 1000;
const SLOW_ANSWER = 500;
const PERSON = "person";
const NO_SERVER = "The server does not answer";

let view = null;
let requestsSent = 0;
let sending = null; // the path of the request that is under way
let queue = Promise.resolve();
let pollTimer = null;
let isPressed = false;

async function request(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body };
  const address = new URL(`/api/${path}`, location);
  address.searchParams.set("token", new URLSearchParams(location.search).get("token"));
  const response = await fetch(address, body === undefined ? {} : post).catch(() => {
    throw new Error(
      view?.come_back
        ? `${NO_SERVER}. If it was stopped, go on in the same folder with: ${view.come_back}`
        : NO_SERVER,
    );
  });
  if (response.status === 204) return null;
  const answer = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

/** A command at the end gets no full stop, so that it can be copied. */
function complain(text, where = "problem") {
  byId(where).textContent =
    text && sentence(text.endsWith("--web") ? text : text.replace(/\.?$/, "."));
}

/** Ask for a change, after any that is under way. A refused one has changed nothing. */
function send(path, body) {
  document.body.ariaBusy = true;
  sending ??= path;
  queue = queue.then(() => sendNow(path, body));
}

async function sendNow(path, body) {
  sending = path;
  requestsSent += 1;
  document.body.ariaBusy = true;
  const slowness = setTimeout(() => (byId("slow").hidden = false), SLOW_ANSWER);
  try {
    const changed = await request(path, body);
    complain("");
    show(changed);
  } catch (error) {
    complain(error.message);
  } finally {
    sending = null;
    clearTimeout(slowness);
    byId("slow").hidden = true;
    document.body.ariaBusy = Boolean(view?.busy);
    pollAfter(POLL_WHILE_BUSY);
  }
}

/** What is chosen while the position is changing was chosen for one that is gone. */
function act(path, fields) {
  if ([null, "hint", "pause"].includes(sending))
    send(path, JSON.stringify({ position: view.position, ...fields }));
}

function pollAfter(milliseconds) {
  clearTimeout(pollTimer);
  pollTimer = setTimeout(poll, milliseconds);
}

async function poll() {
  if (sending) return;
  const sentBefore = requestsSent;
  try {
    const changed = await request(`view?seen=${view?.version ?? ""}`);
    if (sentBefore !== requestsSent) return; // a later answer must not be replaced by this one
    if (byId("problem").textContent.startsWith(NO_SERVER)) complain("");
    if (changed) show(changed);
  } catch (error) {
    complain(error.message);
  }
  pollAfter(view?.busy ? POLL_WHILE_BUSY : POLL_WHILE_IDLE);
}

function show(changed) {
  view = changed;
  document.title = `${view.title} · kiddfly`;
  document.body.ariaBusy = Boolean(view.busy);
  showGuide(view.guide);
  showMoves();
  showStatus();
  showControls();
  showBoard();
  showLog(view.log, view.news_from);
}

/** A target that is replaced between the press and the release would lose the click. */
function showBoard() {
  if (!view || (isPressed && byId("panels").shownFor === view.position && view.moves.length))
    return;
  byId("panels").shownFor = view.moves.length ? view.position : null;
  showPosition(view.board, view.text, view.player, Math.max(view.seats.indexOf(PERSON), 0));
  showTargets();
  outlineMove(view.hinted, "hinted");
  byId("panels").shownVersion = view.version;
}

function showStatus() {
  const people = view.seats.filter((name) => name === PERSON).length;
  const name = view.names[view.player];
  let status = people > 1 ? `${name}, your move` : "Your move";
  if (view.result) status = view.result[0];
  else if (view.busy && !view.moves.length)
    status = name ? `${name} (${view.seats[view.player]}) is to move…` : "The dice and cards fall…";
  else if (!view.moves.length)
    status = view.paused
      ? `Paused. ${name} is next`
      : "The game cannot go on. Undo, or start another";
  byId("status").textContent = status;
  byId("turn").className = `seat-${view.player}`;
  byId("guide").textContent = view.result?.[1] ?? view.status;
  byId("advice").textContent = view.hint ?? (view.busy && view.moves.length ? `${view.busy}…` : "");
  byId("goal").textContent = new Map(view.guide.rules).get("Goal")?.split(/(?<=\.) /)[0] ?? "";
  const who = (seat) => (seat !== PERSON ? seat : people > 1 ? "a person" : "you");
  update(byId("seats"), [view.seats], () =>
    view.seats.map((seat, n) =>
      element("span", { className: `swatch seat-${n}` }, `${view.names[n]}: ${who(seat)}`),
    ),
  );
  byId("notice").textContent = view.notice;
  byId("unsaved").textContent =
    view.unsaved && `The game is not being saved (${view.unsaved}). Download it with Save.`;
  byId("file").textContent = view.file && `Saved after every move in ${view.file}`;
}

function showControls() {
  byId("new-game").disabled = byId("resume").disabled = false;
  byId("undo").disabled = !view.can_undo;
  byId("hinting").hidden = !view.seats.includes(PERSON);
  byId("hint").disabled = !view.moves.length;
  byId("pacing").hidden = view.seats.every((name) => name === PERSON);
  byId("pause").textContent = view.paused ? "Go on" : "Pause";
  byId("pause").disabled = Boolean(view.result);
  byId("step").disabled = Boolean(view.result || view.moves.length);
  const adviser = byId("adviser");
  const wanted = [adviser.value, view.default_policy].find((name) => view.advisers.includes(name));
  if (update(adviser, view.advisers, () => view.advisers.map((name) => new Option(name, name))))
    adviser.value = wanted;
}

document.onkeydown = (event) => {
  if (!view || isNotOurs(event)) return;
  const isArrow = event.key.startsWith("Arrow");
  const press = (id) => () => byId(id).checkVisibility() && byId(id).click();
  const command = {
    u: press("undo"),
    h: press("hint"),
    p: press("pause"),
    s: press("step"),
    m: () => focusAnotherMove(0),
    escape: () => setClicked([]),
    ...(event.target.closest("#moves") && {
      arrowdown: () => focusAnotherMove(1),
      arrowup: () => focusAnotherMove(-1),
    }),
  }[event.key.toLowerCase()];
  // A key that is held down acts once.
  const isHeld = event.repeat && !isArrow;
  if (command || (isHeld && event.key === "Enter")) event.preventDefault();
  if (command && !isHeld) command();
};

byId("panels").onpointerdown = () => (isPressed = true);
document.onpointerup = document.onpointercancel = () =>
  setTimeout(() => {
    isPressed = false;
    if (view && byId("panels").shownVersion !== view.version) showBoard();
  }, 50);
onResize(() => {
  clicked = [];
  isPressed = false; // whatever was pressed has moved anyway
  showBoard();
});

byId("undo").onclick = () => act("undo");
byId("hint").onclick = () => act("hint", { policy: byId("adviser").value });
byId("pause").onclick = () => send("pause", JSON.stringify({ paused: !view.paused }));
byId("step").onclick = () => send("step", "{}");
byId("alerts").onclick = () =>
  getSelection().isCollapsed && ["problem", "notice"].forEach((id) => complain("", id));
byId("resume").onclick = () => byId("record-file").click();
byId("record-file").onchange = ({ target }) => {
  const [file] = target.files;
  if (file?.size >= view.most_bytes) {
    complain(
      `the file is over ${view.most_bytes / 1e6} MB; give it to kiddfly play with the flag --resume`,
    );
  } else if (file) {
    send("resume", file);
  }
  target.value = "";
};

poll();
