// Draws the view that the URL names, and turns the filters and keys into URLs.

const FIELDS = ["q", "severity", "rule", "age", "order"];
const MOST_DRAWINGS = 16;
const column = (id, children) => Object.assign(element("div", "", ...children), { id });
const overview = (shown) => [element("div", "columns", column("causes", causesView(shown)), column("map", (shown.ports ? portsView : mapView)(shown)))];
const TABS = [
  { view: "", title: "Causes", items: "causes", draw: overview },
  holds.length && { view: "out", title: "Out", items: "out", noun: "host that is out", draw: outView },
  report.days.length && { view: "trends", title: "Trends", items: "trends", noun: "trend", draw: trendsView },
  hosts.some((host) => host.loads.length) && { view: "burn-in", title: "Burn-in", items: "loads", noun: "tested part", draw: loadsView },
  report.changes && { view: "changes", title: "Changes", items: "changes", noun: "change", draw: changesView },
  { view: "left-out", title: "Left out", items: "leftOut", noun: "left-out check", draw: leftOutView },
].filter(Boolean);

function fleetDrawing(now) {
  const shown = select(now);
  const current = TABS.find((tab) => tab.view === now.view) ?? TABS[0];
  const tabs = TABS.map((tab) => link({ view: tab.view }, "", `${tab.title} `, element("small", "", `${shown[tab.items].length}`)));
  tabs[TABS.indexOf(current)].setAttribute("aria-current", "page");
  const isEmpty = shown.isNarrowed && current.noun && !shown[current.items].length;
  const unknown = shown.unknown.length && hint(`Not in this report: ${someOf(shown.unknown)}`);
  return { tabs: [...tabs, topologyLink("", "Topology")], view: [unknown, ...(isEmpty ? [nothingMatches(current.noun)] : current.draw(shown))] };
}

// The latest drawings are kept as the reader has left them, so the way back ends at the same place.
const drawings = new Map();
let drawn;
function show(now, key, isTyped) {
  const hadFocus = ["tabs", "view", "host"].some((id) => byId(id).contains(document.activeElement));
  if (drawn) Object.assign(drawn, { top: scrollY, focus: byId("view").contains(document.activeElement) && document.activeElement });
  drawn = drawings.get(key) ?? { key, top: 0, parts: now.host ? { host: hostView(now.host) } : fleetDrawing(now) };
  drawings.set(key, drawn);
  if (drawings.size > MOST_DRAWINGS) drawings.delete(drawings.keys().next().value);
  byId("fleet").hidden = Boolean(now.host);
  byId("host").hidden = !now.host;
  for (const [id, nodes] of Object.entries(drawn.parts)) byId(id).replaceChildren(...nodes.filter(Boolean));
  if (isTyped) return;
  if (now.host) byId("host").querySelector("h2").focus();
  else if (drawn.focus || hadFocus) (drawn.focus || byId("tabs").querySelector("[aria-current]")).focus();
  scrollTo(0, drawn.top);
}

function draw(isTyped = false) {
  const now = viewNow();
  const key = addressOf({ open: "" });
  if (key !== drawn?.key) show(now, key, isTyped);
  document.title = joined(now.host, report.headline);
  document.querySelectorAll("details").forEach((node) => node.follow());
  for (const node of document.querySelectorAll("a")) if (node.change) node.href = addressOf(node.change);
  for (const id of FIELDS) if (byId(id).value !== now[id]) byId(id).value = now[id].replace(/[\r\n]+/g, " ");
  byId("clear").hidden = !FILTERS.some((id) => now[id]);
}

// The facts of a snapshot are older than its gate.
function showTime() {
  const [oldest, ...later] = Object.keys(report.read).sort();
  const isOlder = new Date(report.created) - new Date(oldest) >= 60000;
  const facts = isOlder && `Facts from ${whenOf(oldest)}${later.length ? ` to ${whenOf(later.at(-1))}` : ""}`;
  byId("created").textContent = joined(facts, `${facts ? "judged " : ""}${whenOf(report.created)}`);
}

const firsts = new Set(report.ages.filter((age) => age.marks.includes("first")).flatMap((age) => age.hosts));
const notes = [
  outNames.size && `Out of service: ${someOf([...outNames])}`,
  fences.length && `Fenced: ${someOf(fences.map((hold) => `${hold.host} NPU ${hold.npu}`))}`,
  report.updated && `The verdicts are from before the last action, at ${whenOf(report.updated).replace(/ \(.*/, "")}`,
  firsts.size && `No earlier gate is known for ${counted(firsts.size, "host")} with findings, so these may be old`,
];
document.querySelector("header").className = report.verdict;
byId("headline").textContent = report.headline;
byId("explanations").append(growing(report.explanations, (line) => element("p", "", line), 3), element("p", "", joined(...notes)));
byId("clear").change = NO_FILTER;
const ruleIds = new Set([...causes, ...report.left_out].map((item) => item.rule));
for (const [label, hasFound] of [["With findings", true], ["Only left out", false]]) {
  const own = [...ruleIds].filter((id) => causes.some((cause) => cause.rule === id) === hasFound).sort(natural);
  if (own.length) byId("rule").append(Object.assign(element("optgroup", "", ...own.map((id) => new Option(id))), { label }));
}

byId("filter").onsubmit = (event) => event.preventDefault();
byId("filter").oninput = ({ target }) => {
  // A whole phrase is one step for Back.
  const isTyping = target.id === "q" && viewNow().q && target.value;
  history[isTyping ? "replaceState" : "pushState"](null, "", addressOf({ [target.id]: target.value }));
  draw(true);
};
addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  if (event.key === "Escape" && !byId("copied").hidden) byId("copied").hidden = true;
  else if (event.key === "Escape") location.hash = addressOf(viewNow().host ? { host: "" } : NO_FILTER);
  else if (event.key === "/" && !viewNow().host && !event.target.matches("input")) {
    event.preventDefault();
    byId("q").focus();
  }
});
history.scrollRestoration = "manual";
addEventListener("hashchange", () => draw());
setInterval(showTime, 60000);
showTime();
draw();
[...document.querySelectorAll("details")].find((node) => node.foldId === toggled().at(-1))?.scrollIntoView();
