// What the page for play and the replay page share. Text from a game only ever becomes text nodes.
"use strict";

const byId = (id) => document.getElementById(id);
const percent = (odds) => (odds < 0.005 ? "<1%" : `${Math.round(100 * odds)}%`);
const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Keys that belong to the browser, to a field that is being typed in, or to an open dialog. */
const isNotOurs = (event) =>
  event.ctrlKey ||
  event.metaKey ||
  event.altKey ||
  event.target.closest("select, pre") ||
  document.querySelector("dialog[open]");

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Fill an element unless it shows this data already, so that what a person holds on to stays. */
function update(container, data, render) {
  const shown = JSON.stringify(data);
  if (container.shown === shown) return false;
  container.shown = shown;
  container.replaceChildren(...render());
  return true;
}

function logLine([, kind, text, folded]) {
  if (!folded.length) return element("p", { className: `line kind-${kind}` }, text);
  const each = folded.map((line) => element("p", { className: "line" }, line));
  return element("details", {}, element("summary", {}, text), ...each);
}

/** Each turn is its seat, a name and its lines. Those from the step `newsFrom` on stand out. */
function showLog(turns, newsFrom) {
  const log = byId("log");
  let hasChanged = log.children.length > turns.length;
  while (log.children.length > turns.length) log.lastChild.remove();
  for (const [place, turn] of turns.entries()) {
    const [seat, name, lines] = turn;
    const item = log.children[place] ?? log.appendChild(element("li"));
    item.className = `seat-${seat} ${lines.at(-1)[0] < newsFrom ? "earlier" : ""}`;
    const heading = name ? [element("b", {}, name)] : [];
    hasChanged = update(item, turn, () => [...heading, ...lines.map(logLine)]) || hasChanged;
  }
  if (hasChanged) log.scrollTop = log.scrollHeight;
}

function showGuide({ rules, key }) {
  byId("show-help").hidden = !rules.length && !key.length;
  update(byId("rules"), rules, () =>
    rules.flatMap(([heading, text]) => [element("dt", {}, heading), element("dd", {}, text)]),
  );
  update(byId("key"), key, () =>
    key.length ? [element("h2", {}, "Key"), ...key.map(entryElement)] : [],
  );
}

// The log gives way to the moves and to a hint, and its latest lines are the ones to keep in sight.
new ResizeObserver(() => (byId("log").scrollTop = byId("log").scrollHeight)).observe(byId("log"));
byId("show-help").onclick = () => byId("help").showModal();
