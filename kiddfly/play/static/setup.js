// The dialog for a new game. The server says which options there are, and who can play with them.
"use strict";

const KINDS_OF_POLICY = {
  person: "a person",
  random: "plays at random",
  greedy: "looks one move ahead",
  mcts: "tree search",
  alphabeta: "alpha-beta search",
  baseline: "trained network",
  guided: "network with tree search",
  minimax: "network with alpha-beta",
};

let latestForm = Promise.resolve();
let attempt = null; // the start that is being prepared, until it is cancelled

const controlsIn = (id) => [...byId(id).querySelectorAll("input, select")];
const chosenOptions = () => Object.fromEntries(controlsIn("options").map((c) => [c.name, c.value]));
const field = (label, control) => element("label", { className: "field" }, label, control);

function select(name, choices, value) {
  const made = element(
    "select",
    { name },
    ...choices.map(([choice, label]) => new Option(label, choice)),
  );
  made.value = value;
  return made;
}

function optionField({ name, label, value, choices, low, high, usual }) {
  const control = choices
    ? select(name, choices, value)
    : element("input", { type: "number", name, value, min: low, max: high, placeholder: usual });
  control.oninput = () => loadForm(chosenOptions());
  return field(label, control);
}

function labelOf(name, fits) {
  const kind =
    Object.hasOwn(KINDS_OF_POLICY, name.split(":")[0]) && KINDS_OF_POLICY[name.split(":")[0]];
  if (!fits) return `${name} (cannot play this)`;
  return name === PERSON ? kind : kind ? `${name} (${kind})` : name;
}

/** Whoever was chosen stays chosen. If that policy cannot play this game, the dialog says so. */
function showOccupants({ players, policies }) {
  const fitting = [PERSON, ...policies];
  const earlier = controlsIn("occupants").map((control) => control.value);
  const names = Array.from(
    { length: players },
    (_, seat) => earlier[seat] ?? view.seats[seat] ?? view.default_policy,
  );
  if (
    players !== earlier.length &&
    !names.includes(PERSON) &&
    (earlier.length ? earlier : view.seats).includes(PERSON)
  ) {
    names[0] = PERSON;
  }
  const check = () => {
    const unfit = controlsIn("occupants").find((control) => !fitting.includes(control.value));
    complain(
      unfit
        ? `Player ${unfit.name} is ${unfit.value}, which cannot play this game with these options; choose another`
        : "",
      "setup-problem",
    );
  };
  const rows = () =>
    names.map((name, seat) => {
      const choices = [...new Set([...fitting, name])].map((each) => [
        each,
        labelOf(each, fitting.includes(each)),
      ]);
      return field(
        `Player ${seat}`,
        Object.assign(select(seat, choices, name), { onchange: check }),
      );
    });
  update(byId("occupants"), [players, policies], rows);
  check();
}

/** With no `options`, those of the game are shown afresh. Answers are applied in order. */
function loadForm(options) {
  const body = JSON.stringify({ game: byId("game").value, options: options ?? {} });
  if (!options) byId("options").replaceChildren(element("p", { className: "muted" }, "Loading…"));
  latestForm = latestForm.then(async () => {
    try {
      const form = await request("form", body);
      if (!options) byId("options").replaceChildren(...form.options.map(optionField));
      showOccupants(form);
    } catch (error) {
      complain(error.message, "setup-problem");
    }
  });
  return latestForm;
}

function setAttempt(value) {
  attempt = value;
  byId("start").textContent = attempt ? "Preparing…" : "Start";
}

byId("new-game").onclick = async () => {
  try {
    const games = await request("games");
    byId("game").replaceChildren(...games.map(({ id, title }) => new Option(title, id)));
  } catch (error) {
    return complain(error.message);
  }
  byId("game").value = view.game;
  update(byId("occupants"), null, () => []);
  await loadForm();
  byId("setup").showModal();
};

byId("game").onchange = () => loadForm();
byId("cancel").onclick = () => {
  setAttempt(null);
  byId("setup").close();
};
byId("setup").oncancel = byId("setup-form").oninput = () => setAttempt(null);

// The slow part changes nothing, so the game in play is replaced only if the dialog still asks it.
byId("setup-form").onsubmit = async (event) => {
  event.preventDefault();
  setAttempt(event);
  await latestForm;
  const seats = controlsIn("occupants").map((control) => control.value);
  const body = JSON.stringify({ game: byId("game").value, options: chosenOptions(), seats });
  const refusal = await request("prepare", body).then(
    () => "",
    (error) => error.message,
  );
  if (attempt !== event) return;
  setAttempt(null);
  complain(refusal, "setup-problem");
  if (refusal) return;
  byId("setup").close();
  send("new", body);
};
