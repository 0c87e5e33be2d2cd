// What has changed, the trends of the history, and the burn-in's figures. With `host`, a row names its host.

const row = (host, ...cells) => element("div", "row", host && hostLink(host), ...cells);
const wide = (title, detail) => element("div", "wide", title, detail && element("small", "", detail));
const rows = (items, draw) => items.length && element("div", "card rows", growing(items, draw, 50));

const sinceText = ({ passed }) => (passed ? `Since its pass at ${passed.slice(0, 16).replace("T", " ")} UTC` : "Since the baseline");
const changeRow = (change, host) => row(host, wide(`${change.what}: ${change.before} → ${change.after}`, sinceText(change)));

function changesView({ changes }) {
  const names = [...new Set(changes.map((change) => change.host))].filter((name) => hostsByName.has(name));
  return [
    heading("h2", "Changed", copyButtons(names.sort(natural))),
    rows(changes, (change) => changeRow(change, change.host)) || hint("Nothing."),
  ];
}

// One bar for each day of `report.days`.
function chart(amounts) {
  const most = Math.max(...amounts.values());
  const bar = (day) => {
    const node = Object.assign(element("i", ""), { title: `${day}: ${amounts.get(day) ?? 0}` });
    node.style.height = amounts.has(day) ? `${10 + (90 * amounts.get(day)) / most}%` : 0;
    return node;
  };
  const node = element("div", "chart", ...report.days.map(bar));
  node.setAttribute("role", "img");
  node.setAttribute("aria-label", [...amounts].map(([day, amount]) => `${day}: ${amount}`).join(", "));
  return node;
}

const trendRow = ([part, what, amounts], host) =>
  row(host, wide(`${part}: ${what}`, `on ${counted(amounts.length, "day")}, last on ${amounts.at(-1)[0]}`), chart(new Map(amounts)));

function trendsView({ trends }) {
  const byDay = new Map(report.days.map((day) => [day, new Set()]));
  for (const { host, row } of trends) row[2].forEach(([day]) => byDay.get(day).add(host.name));
  const counts = new Map([...byDay].map(([day, names]) => [day, names.size]).filter(([, count]) => count));
  const lastDay = ({ row }) => row[2].at(-1)[0];
  trends.sort((one, other) => natural(lastDay(other), lastDay(one)) || other.row[2].length - one.row[2].length);
  const title = heading("h2", "Trends", copyButtons([...new Set(trends.map(({ host }) => host.name))]));
  if (!trends.length) return [title, hint(`No sign of wear in the last ${report.days.length} days.`)];
  const about = hint(`Hosts with a sign of wear, by day. The highest bar is ${counted(Math.max(...counts.values()), "host")}.`);
  const axis = element("div", "bar hint", element("span", "", report.days[0]), element("span", "", report.days.at(-1)));
  return [title, element("div", "card", about, chart(counts), axis), rows(trends, ({ host, row }) => trendRow(row, host.name))];
}

function loadRow([what, tone, verdict, figures, share], host) {
  const meter = share !== null && Object.assign(element("meter", ""), { value: share, low: tone === "pass" ? 0 : 1, optimum: 1, title: `${Math.round(100 * share)}% of its peers` });
  return row(host, badge(tone, verdict), wide(what, figures), meter);
}

function loadsView({ loads }) {
  loads.sort((one, other) => gravity(one.row[1]) - gravity(other.row[1]) || (one.row[4] ?? 1) - (other.row[4] ?? 1));
  const namesWith = (...tones) => [...new Set(loads.filter(({ row }) => tones.includes(row[1])).map(({ host }) => host.name))];
  const failed = namesWith("fail");
  const doubtful = namesWith("unknown", "warn").filter((name) => !failed.includes(name));
  return [
    heading("h2", "Burn-in", element("span", "buttons", copyButtons(failed), copyButton(doubtful, `${doubtful.length} to test again`))),
    hint("Each part against its peers, the worst first. The buttons copy no host that has passed."),
    rows(loads, ({ host, row }) => loadRow(row, host.name)),
  ];
}
