// The dialog for a new game. The server says which options, seats and opponents there are.
"use strict";

let latestForm = Promise.resolve();

const controlsIn = (id) => [...byId(id).querySelectorAll("input, select")];
const chosenOptions = () => Object.fromEntries(controlsIn("options").map((c) => [c.name, c.value]));
const field = (label, control) => element("label", { className: "field" }, label, control);

function optionField({ name, value, choices, low, high, usual }) {
  const control = choices
    ? fillSelect(element("select", { name }), choices, value)
    : element("input", { type: "number", name, value, min: low, max: high, placeholder: usual });
  control.onchange = () => loadForm(chosenOptions());
  return field(name, control);
}

function showOpponents(policies) {
  const chosen = Object.fromEntries(controlsIn("opponents").map((c) => [c.name, c.value]));
  const seats = [...byId("seat").options].filter((option) => !option.selected);
  const usual = [...Object.values(chosen), ...Object.values(view.opponents), view.default_policy];
  byId("opponents").replaceChildren(
    ...seats.map(({ value: seat }) => {
      const select = element("select", { name: seat });
      return field(`Player ${seat}`, fillSelect(select, policies, chosen[seat], view.opponents[seat], ...usual));
    }),
  );
}

/** With no `options`, those of the game are shown afresh. Answers are applied in order. */
function loadForm(options) {
  const body = JSON.stringify({ game: byId("game").value, options: options ?? {} });
  if (!options) byId("options").replaceChildren(element("p", { className: "muted" }, "Loading…"));
  latestForm = latestForm.then(async () => {
    try {
      const form = await request("form", body);
      if (!options) byId("options").replaceChildren(...form.options.map(optionField));
      const seats = Array.from({ length: form.players }, (_, seat) => String(seat));
      fillSelect(byId("seat"), seats, byId("seat").value, String(view.seat));
      byId("seat").onchange = () => showOpponents(form.policies);
      showOpponents(form.policies);
      complain("", "setup-problem");
    } catch (error) {
      complain(error.message, "setup-problem");
    }
  });
  return latestForm;
}

byId("new-game").onclick = async () => {
  try {
    const games = await request("games");
    byId("game").replaceChildren(...games.map(({ id, title }) => new Option(`${title} (${id})`, id)));
  } catch (error) {
    return complain(error.message);
  }
  byId("game").value = view.game;
  byId("seat").replaceChildren();
  byId("opponents").replaceChildren();
  await loadForm();
  byId("setup").showModal();
};

byId("game").onchange = () => loadForm();
byId("cancel").onclick = () => byId("setup").close();

byId("setup-form").onsubmit = async (event) => {
  event.preventDefault();
  byId("start").textContent = "Preparing…";
  await latestForm;
  const body = JSON.stringify({
    game: byId("game").value,
    options: chosenOptions(),
    seat: Number(byId("seat").value),
    opponents: controlsIn("opponents").map((control) => control.value),
  });
  if (await send("new", body, "setup-problem")) {
    complain("");
    byId("setup").close();
  }
  byId("start").textContent = "Start";
};
