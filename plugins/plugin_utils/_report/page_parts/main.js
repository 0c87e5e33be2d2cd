// Draws the view that the URL names, and turns the filters and keys into URLs.

const column = (id, children) => Object.assign(element("div", "", ...children), { id });
const overview = (shown) => [element("div", "columns", column("causes", causesView(shown)), column("map", mapView(shown)))];
const TABS = [
  { view: "", title: "Causes", items: "causes", draw: overview },
  report.days.length && { view: "trends", title: "Trends", items: "trends", draw: trendsView },
  hosts.some((host) => host.loads.length) && { view: "burn-in", title: "Burn-in", items: "loads", draw: loadsView },
  report.changes && { view: "changes", title: "Changes", items: "changes", draw: changesView },
  { view: "left-out", title: "Left out", items: "leftOut", draw: leftOutView },
].filter(Boolean);

function drawFleet(now) {
  const shown = select(now);
  const current = TABS.find((tab) => tab.view === now.view) ?? TABS[0];
  const hadFocus = byId("tabs").contains(document.activeElement) || byId("view").contains(document.activeElement);
  const tabs = TABS.map((tab) => link({ view: tab.view }, "", `${tab.title} `, element("small", "", `${shown[tab.items].length}`)));
  const currentTab = tabs[TABS.indexOf(current)];
  currentTab.setAttribute("aria-current", "page");
  byId("tabs").replaceChildren(...tabs);
  byId("view").replaceChildren(...current.draw(shown).filter(Boolean));
  for (const key of FILTERS) if (byId(key).value !== now[key]) byId(key).value = now[key];
  Object.assign(byId("clear"), { href: addressOf(NO_FILTER), hidden: !FILTERS.some((key) => now[key]) });
  if (hadFocus) currentTab.focus();
}

// The fleet's view stays as it is behind a host's, so the way back ends at the same place.
let drawn, departure;
function draw() {
  const now = viewNow();
  const address = addressOf({ host: "" });
  if (now.host && !byId("fleet").hidden) departure = { top: scrollY, focus: document.activeElement };
  byId("fleet").hidden = Boolean(now.host);
  byId("host").hidden = !now.host;
  document.title = joined(now.host, report.headline);
  if (now.host) {
    byId("host").replaceChildren(...hostView(now.host).filter(Boolean));
    byId("host").querySelector("h2").focus();
    scrollTo(0, 0);
    return;
  }
  if (address !== drawn) drawFleet(now);
  else if (departure) {
    departure.focus.focus();
    scrollTo(0, departure.top);
  }
  [drawn, departure] = [address, null];
}

function ageOf(time) {
  const minutes = Math.floor((Date.now() - new Date(time)) / 60000);
  const [size, unit] = minutes >= 2880 ? [1440, "day"] : minutes >= 120 ? [60, "hour"] : [1, "minute"];
  return minutes > 0 && `${counted(Math.floor(minutes / size), unit)} ago`;
}

const showTime = () => (byId("created").textContent = joined(`${report.created.slice(0, 16).replace("T", " ")} UTC`, ageOf(report.created)));

document.querySelector("header").className = report.verdict;
byId("headline").textContent = report.headline;
byId("explanations").append(growing(report.explanations, (line) => element("p", "", line), 3));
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
  draw();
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
addEventListener("hashchange", draw);
setInterval(showTime, 60000);
showTime();
draw();
