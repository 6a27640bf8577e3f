// Shows what the server sends, and sends back what the person chose. It knows no game's rules.
"use strict";

const POLL_WHILE_BUSY = 80;
const POLL_WHILE_IDLE = 1000;
const SLOW_ANSWER = 500;
const MOST_UNFOLDED = 6;
const NO_SERVER = "the server does not answer. If it was stopped, go on with kiddfly play --web --resume";

let view = null;
let clicked = []; // the boxes clicked so far, towards a move that takes several
let requestsSent = 0;
let isSending = false;
let pollTimer = null;

async function request(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body };
  const address = new URL(`/api/${path}`, location);
  address.searchParams.set("token", new URLSearchParams(location.search).get("token"));
  const response = await fetch(address, body === undefined ? {} : post).catch(() => {
    throw new Error(NO_SERVER);
  });
  if (response.status === 204) return null;
  const answer = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

function complain(text, where = "problem") {
  byId(where).textContent = text && sentence(text.replace(/\.?$/, "."));
}

/** Ask for a change, and say whether it was made. A refused one has changed nothing. */
async function send(path, body, where = "problem") {
  if (isSending) return false;
  isSending = true;
  requestsSent += 1;
  document.body.ariaBusy = true;
  const slowness = setTimeout(() => (byId("slow").hidden = false), SLOW_ANSWER);
  try {
    const changed = await request(path, body);
    complain("", where);
    show(changed);
    return true;
  } catch (error) {
    complain(error.message, where);
    return false;
  } finally {
    isSending = false;
    clearTimeout(slowness);
    byId("slow").hidden = true;
    document.body.ariaBusy = Boolean(view?.busy);
    pollAfter(POLL_WHILE_BUSY);
  }
}

const act = (path, fields) => send(path, JSON.stringify({ position: view.position, ...fields }));

/** The second half of a double click would land on a move of the next position. */
const onSingleClick = (respond) => (event) => event.detail <= 1 && respond();

function pollAfter(milliseconds) {
  clearTimeout(pollTimer);
  pollTimer = setTimeout(poll, milliseconds);
}

async function poll() {
  if (isSending) return;
  const sentBefore = requestsSent;
  try {
    const changed = await request(`view?seen=${view?.version ?? ""}`);
    if (sentBefore !== requestsSent) return; // a later answer must not be replaced by this one
    if (byId("problem").textContent.startsWith(sentence(NO_SERVER))) complain("");
    if (changed) show(changed);
  } catch (error) {
    complain(error.message);
  }
  pollAfter(view?.busy ? POLL_WHILE_BUSY : POLL_WHILE_IDLE);
}

function show(changed) {
  const focused = document.activeElement;
  const keyboardIsInPlay = focused.matches("#moves :focus-visible, #status, #undo:focus-visible");
  if (changed.position !== view?.position) clicked = [];
  view = changed;
  document.title = `${view.title} · kiddfly`;
  document.body.ariaBusy = Boolean(view.busy);
  byId("notice").textContent = view.notice;
  showPosition(view.svg, view.text);
  showTargets();
  showMoves();
  showPanel();
  if (keyboardIsInPlay && (focused.id !== "undo" || focused.disabled)) {
    (byId("moves").querySelector(":scope > .move, summary") ?? byId("status")).focus();
  }
}

function showPanel() {
  const others = Object.entries(view.opponents).map(([seat, name]) => `Player ${seat} is ${name}.`);
  byId("seats").textContent = [`You are player ${view.seat}.`, ...others].join(" ");
  const idle = view.actions.length ? "Your move" : "The game cannot go on. Undo, or start another.";
  byId("status").textContent = view.verdict ?? (view.busy ? `${view.busy}…` : idle);
  byId("advice").textContent = view.hint;
  byId("unsaved").textContent = view.unsaved && `The game is not being saved (${view.unsaved}). Download it with Save.`;
  byId("file").textContent = view.file && `The game is saved after every move, in ${view.file}.`;
  showLog(byId("news"), view.news);
  showLog(byId("earlier"), view.earlier);
  byId("new-game").disabled = byId("resume").disabled = false;
  byId("undo").disabled = !view.can_undo;
  byId("hint").disabled = !view.actions.length;
  fillSelect(byId("adviser"), view.advisers, byId("adviser").value, view.default_policy);
}

/** Give a select these choices, and select the first of the `wanted` that is among them. */
function fillSelect(select, choices, ...wanted) {
  if (String([...select.options].map((option) => option.value)) !== String(choices)) {
    select.replaceChildren(...choices.map((choice) => new Option(choice, choice)));
  }
  select.value = wanted.find((choice) => choices.includes(choice)) ?? choices[0];
  return select;
}

function moveButton(action) {
  const odds = action.odds === null ? [] : [element("b", {}, percent(action.odds))];
  const button = element("button", { type: "button", className: "move", title: action.text });
  button.append(element("span", {}, sentence(action.words)), ...odds);
  button.onclick = onSingleClick(() => act("move", { action: action.number }));
  button.onmouseenter = button.onfocus = () => outlineRoute(action.routes[0] ?? []);
  button.onmouseleave = button.onblur = () => outlineRoute([]);
  return button;
}

/** A long run of actions that begin with the same two words is folded, but for the hinted ones. */
function showMoves() {
  const byVerb = Map.groupBy(view.actions, (action) => action.words.split(" ", 1)[0]);
  const inOrder = (a, b) => a.words.localeCompare(b.words, "en", { numeric: true });
  const sorted = [...byVerb.values()].flatMap((actions) => actions.sort(inOrder));
  const kinds = Map.groupBy(sorted, (action) => action.text.split(" ", 2).join(" "));
  const unfolded = [];
  const folded = [];
  for (const [kind, actions] of kinds) {
    const isLong = actions.length > MOST_UNFOLDED;
    unfolded.push(...actions.filter((action) => !isLong || action.odds !== null));
    if (isLong) {
      const summary = element("summary", {}, `${actions.length} moves like “${actions[0].words}”`);
      folded.push(element("details", {}, summary, ...actions.map(moveButton)));
    }
  }
  byId("moves").replaceChildren(...unfolded.map(moveButton), ...folded);
}

/** For each box that can follow these clicks, the actions that it leads towards or completes. */
function choicesAfter(boxes) {
  const choices = new Map();
  for (const action of view.actions) {
    for (const route of action.routes) {
      const box = route[boxes.length];
      if (!box || String(route.slice(0, boxes.length)) !== String(boxes)) continue;
      const choice = choices.get(String(box)) ?? { box, route: [...boxes, box], actions: [] };
      choice.actions.push(action);
      if (route.length === choice.route.length) choice.completes = action;
      choices.set(String(box), choice);
    }
  }
  return [...choices.values()];
}

function showTargets() {
  byId("board").querySelectorAll(".target").forEach((target) => target.remove());
  const first = choicesAfter([]);
  if (clicked.length) {
    // Another piece may still be picked instead. Later targets lie over earlier ones.
    first.filter((choice) => !choice.completes).forEach((choice) => addTarget(choice, "idle"));
    choicesAfter(clicked).forEach((choice) => addTarget(choice, "next"));
    addTarget({ box: clicked.at(-1), route: [], actions: [] }, "chosen");
    byId("guide").textContent = "Now click one of the highlighted places, or press Escape.";
  } else {
    first.forEach((choice) => addTarget(choice, choice.box[3] < 30 ? "small" : ""));
    byId("guide").textContent = first.length ? "Click a highlighted place, or choose a move below." : "";
  }
}

function addTarget({ box, route, actions, completes }, style) {
  const title = actions.map((action) => sentence(action.words)).join("\n") || "Choose something else";
  // The keyboard has the list of moves, so these stay out of its way.
  const target = element("button", { className: `target ${style}`, title, tabIndex: -1 });
  target.onclick = onSingleClick(() =>
    completes ? act("move", { action: completes.number }) : setClicked(route),
  );
  layOver(target, box);
}

function setClicked(boxes) {
  clicked = boxes;
  showTargets();
}

function focusAnotherMove(offset) {
  const stops = [...byId("moves").querySelectorAll(".move, summary")].filter((stop) =>
    stop.checkVisibility(),
  );
  const place = stops.indexOf(document.activeElement);
  stops.at(place < 0 ? 0 : (place + offset) % stops.length)?.focus();
}

document.onkeydown = (event) => {
  if (!view || hasModifier(event) || event.target.closest("dialog")) return;
  const command = {
    u: () => byId("undo").click(),
    h: () => byId("hint").click(),
    m: () => focusAnotherMove(0),
    escape: () => setClicked([]),
    ...(event.target.closest("#moves") && {
      arrowdown: () => focusAnotherMove(1),
      arrowup: () => focusAnotherMove(-1),
    }),
  }[event.key.toLowerCase()];
  if (!command) return;
  event.preventDefault();
  command();
};

byId("undo").onclick = () => act("undo");
byId("hint").onclick = () => act("hint", { policy: byId("adviser").value });
byId("resume").onclick = () => byId("record-file").click();
byId("record-file").onchange = async ({ target }) => {
  const [file] = target.files;
  if (file?.size >= view.most_bytes) {
    complain(`the file is over ${view.most_bytes / 1e6} MB; open it with kiddfly play --web --resume`);
  } else if (file) {
    await send("resume", file);
  }
  target.value = "";
};

poll();
