"use strict";
const report = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const verdicts = new Map(Object.entries(report.hosts));
const blocks = (severity) => severity === "fail" || severity === "unknown";

// Children that are strings become text nodes, so nothing from a host is ever parsed as markup.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

// Long lists grow on request, which keeps a large fleet quick.
function table(rows, header = [], step = 8) {
  const row = (tag, cells) => element("tr", "", ...cells.map((cell) => element(tag, "", String(cell ?? "-"))));
  const body = element("table", "", row("th", header));
  const more = element("button", "");
  let shown = 0;
  const grow = (count) => {
    body.append(...rows.slice(shown, shown + count).map((cells) => row("td", cells)));
    shown += count;
    more.textContent = `Show more (${rows.length - shown} left)`;
    more.hidden = shown >= rows.length;
  };
  more.onclick = () => grow(500);
  grow(step);
  return element("div", "", body, more);
}

function bars(npus) {
  const stops = npus.map(([, , health, link], index) => {
    const tone = health === "OK" && link !== "DOWN" ? "#2da44e" : ["OK", "Warning"].includes(health) ? "#e3a008" : "#cf222e";
    const at = (part) => `${(100 * (index + part)) / npus.length}%`;
    return `${tone} ${at(0)} ${at(0.8)}, #fff ${at(0.8)} ${at(1)}`;
  });
  return stops.length ? `linear-gradient(90deg, ${stops.join()})` : "";
}

// After a burn-in: each port's best pair, as a share of what its peers reach.
function underLoad(ports = []) {
  const rows = ports.map(([device, gbps, peers, verdict]) => {
    const share = gbps === null || !peers ? null : gbps / peers;
    const meter = Object.assign(element("meter", ""), { value: share ?? 0, low: verdict === "good" ? 0 : 1, optimum: 1 });
    const cells = [device, gbps ?? "-", peers ?? "-", share === null ? "-" : `${Math.round(100 * share)}%`, verdict].map(String);
    return element("tr", "", ...[...cells, meter].map((cell) => element("td", "", cell)));
  });
  const header = ["Port under load", "Gb/s", "Its peers", "Share", "Verdict"].map((text) => element("th", "", text));
  return rows.length ? [element("table", "load", element("tr", "", ...header), ...rows)] : [];
}

let selected = null;
function select(tile) {
  selected = selected === tile ? null : tile;
  const panel = byId("host");
  panel.hidden = !selected;
  panel.className = verdicts.get(tile.name);
  const header = tile.npus.length ? ["Physical id", "Logic id", "Health", "Link", "Address", "Cable"] : [];
  const title = element("h3", "", `${tile.name}: ${verdicts.get(tile.name)}`);
  panel.replaceChildren(title, element("p", "hint", tile.about), table(tile.npus, header, 64), ...underLoad(tile.load));
  show();
}

const groups = new Map();
for (const tile of report.tiles) {
  tile.node = element("button", `tile ${verdicts.get(tile.name)}`, tile.name);
  tile.node.title = `${tile.name}: ${verdicts.get(tile.name)}`;
  tile.node.style.backgroundImage = bars(tile.npus);
  tile.node.onclick = () => select(tile);
  if (!groups.has(tile.group)) groups.set(tile.group, []);
  groups.get(tile.group).push(tile);
}
for (const name of [...groups.keys()].sort(new Intl.Collator("en", { numeric: true }).compare)) {
  const tiles = groups.get(name);
  const good = tiles.filter((tile) => verdicts.get(tile.name) === "pass").length;
  const title = element("h3", "", `${name}: ${good} of ${tiles.length} pass`);
  tiles.section = element("section", "", title, element("div", "tiles", ...tiles.map((tile) => tile.node)));
  byId("map").append(tiles.section);
}

function show() {
  const words = byId("search").value.trim().toLowerCase();
  const blockingOnly = byId("blocking").checked;
  const has = (...texts) => texts.join(" ").toLowerCase().includes(words);
  const isSelected = (name) => !selected || selected.name === name;
  const named = new Set();
  const cards = [];
  for (const finding of report.findings.filter((item) => !blockingOnly || blocks(item.severity))) {
    const whole = has(finding.rule, finding.message, ...finding.codes);
    const matching = Object.entries(finding.evidence).filter(([name, lines]) => whole || has(name, ...lines));
    matching.forEach(([name]) => named.add(name));
    const rows = matching.filter(([name]) => isSelected(name)).flatMap(([name, lines]) => lines.map((line) => [name, line]));
    if (!rows.length && finding.hosts.length) continue;
    const title = element("h3", "", element("b", "", `${finding.severity.toUpperCase()} ${finding.rule} `), finding.message);
    const codes = finding.codes.length ? ` Explains ${finding.codes.join(", ")}.` : "";
    cards.push(element("article", finding.severity, title, table(rows), element("p", "hint", `Fix: ${finding.fix}${codes}`)));
  }
  byId("findings").replaceChildren(...(cards.length ? cards : ["None."]));

  for (const tiles of groups.values()) {
    for (const tile of tiles) {
      const wanted = !blockingOnly || blocks(verdicts.get(tile.name));
      tile.node.hidden = !(wanted && (named.has(tile.name) || has(tile.name, tile.group)));
    }
    tiles.section.hidden = tiles.every((tile) => tile.node.hidden);
  }
  const changes = (report.changes ?? []).filter((change) => isSelected(change.host)).map(Object.values).filter((row) => has(...row));
  const nothing = report.changes ? "Nothing." : "There is no gate_baseline.";
  byId("changes").replaceChildren(changes.length ? table(changes, ["Host", "What", "Before", "After"]) : nothing);
  const leftOut = report.left_out.filter((item) => item.hosts.some(isSelected)).map((item) => [item.rule, item.hosts.length, item.reason]);
  byId("left-out").replaceChildren(leftOut.length ? table(leftOut, ["Rule", "Hosts", "Reason"]) : "Nothing.");
}

document.title = byId("headline").textContent = report.headline;
document.querySelector("header").className = report.verdict;
byId("created").textContent = report.created;
byId("explanations").append(...report.explanations.map((line) => element("p", "", line)));
byId("filter").oninput = show;
byId("filter").onsubmit = (event) => event.preventDefault();
show();
