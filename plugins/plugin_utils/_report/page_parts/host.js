// One host: its causes, each chip and port, and its own share of the other views.

const cableOf = ({ cable, source }) => element("span", "cable", cable, source && element("b", "", ` (${source})`));

function linkRow({ name, state, address, cable, source, about }) {
  const title = element("span", "", `${name} `, badge(toneOfState(state), state), address && ` ${address}`);
  const where = (cable || name === "Port") && element("div", "", cableOf({ cable: cable || "No switch is known", source }));
  return element("div", "row", element("div", "wide", title, where, about && element("small", "", about)));
}

function deviceCard(device) {
  const health = ["", "missing"].includes(device.health) ? device.health : `health ${device.health}`;
  const isSound = (one) => toneOfState(one.state) === "pass";
  const links = [...device.links].sort((one, other) => isSound(one) - isSound(other));
  return element(
    "article",
    `card device ${device.tone}`,
    heading("h3", joined(device.name, health), badge(device.tone)),
    hint(device.about),
    ...device.causes.map((cause) => element("p", "", badge(cause.severity, cause.rule), ` ${cause.message}`)),
    ...device.faults.map((fault) => element("p", "fault", fault)),
    growing(links, linkRow, Math.max(2, links.filter((one) => !isSound(one)).length)),
  );
}

function hostView(name) {
  const host = hostsByName.get(name);
  const back = link({ host: "" }, "button", "← All hosts");
  const title = Object.assign(element("h2", "", `${name} `, host && badge(host.verdict)), { tabIndex: -1 });
  const held = holds.filter((hold) => hold.host === name).map(holdCard);
  const absence = report.outside.includes(name) ? "This host is outside this run." : "This report has no such host.";
  if (!host) return [back, element("div", "bar", title), hint(absence), ...held];

  const causeCard = (cause) => {
    const about = element("h3", "", badge(cause.severity), ` ${cause.message}`);
    const others = link({ ...NO_FILTER, view: "", host: "", rule: cause.rule }, "", `${cause.rule} on the fleet`);
    return element("article", `card cause ${cause.severity}`, about, evidenceOf(cause, name), fixOf(cause), codesOf(cause), others);
  };
  const section = (text, content) => content && element("section", "", heading("h3", text), content);
  const devices = [...devicesOf(host)].sort((one, other) => (one.tone === "pass") - (other.tone === "pass"));
  const leftOut = omissions.filter((item) => item.hosts.includes(name));
  const read = Object.keys(report.read).find((time) => report.read[time].includes(name));
  const leftOutRows = () => leftOut.map((item) => row(null, wide(item.rule, item.reason)));
  return [
    back,
    element("div", "bar", title, copyButton([name])),
    hint(joined(host.group, host.about, read && `read at ${whenOf(read)}`)),
    topologyLink(name, "Its place in the topology"),
    ...held,
    ...host.causes.map(causeCard),
    section("Chips and ports", devices.length && element("div", "devices", ...devices.map(deviceCard))),
    section("Trends", rows(host.trends, trendRow)),
    section("Burn-in", rows(host.loads, loadRow)),
    section("Changed", rows((report.changes ?? []).filter((change) => change.host === name), changeRow)),
    leftOut.length && folding("left", "card", [element("h3", "", read ? `${counted(leftOut.length, "check")} left out` : "All checks left out")], leftOutRows, false),
  ];
}
