// The search of topology.html, and its links to the gate's page. The search is the part of the URL after #.

const [field, found, gateLink] = ["q", "found", "gate"].map((id) => document.getElementById(id));
const gate = document.querySelector("meta[name=other-page]").content;
const tiles = [...document.querySelectorAll(".host")];
const nameOf = (tile) => tile.firstChild.textContent;
const names = [...new Set(tiles.map(nameOf))];
const wholeWords = new Set(tiles.flatMap((tile) => tile.dataset.place.toLowerCase().split(" ")));

function search() {
  const text = (new URLSearchParams(location.hash.slice(1)).get("q") ?? "").replace(/[\r\n]+/g, " ");
  const query = queryOf(text, names, (word) => wholeWords.has(word));
  const isFound = (tile) => query.hasHost(nameOf(tile)) && query.matches(textOf([...tile.childNodes].map((node) => node.textContent), tile.dataset.place));
  const shown = new Set(tiles.filter(isFound).map(nameOf));
  tiles.forEach((tile) => (tile.hidden = !shown.has(nameOf(tile))));
  document.querySelectorAll("section").forEach((box) => (box.hidden = !box.querySelector(".host:not([hidden])")));
  const unknown = query.unknown.length ? ` Not in this topology: ${query.unknown.slice(0, 8).join(", ")}` : "";
  found.textContent = query.isEmpty ? "" : `This search shows ${shown.size} of the ${names.length} hosts.${unknown}`;
  if (field.value !== text) field.value = text;
}

if (gate) {
  Object.assign(gateLink, { href: gate, hidden: false });
  tiles.forEach((tile) => (tile.href = `${gate}#${new URLSearchParams({ host: nameOf(tile) })}`));
}
field.oninput = () => {
  history[location.hash.length > "#q=".length ? "replaceState" : "pushState"](null, "", `#${new URLSearchParams({ q: field.value })}`);
  search();
};
addEventListener("hashchange", search);
search();
