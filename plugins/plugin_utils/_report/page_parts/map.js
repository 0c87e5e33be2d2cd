// The hosts as tiles, those that need attention first.

// More tiles than this are drawn only when their group is opened.
const MANY_TILES = 256;
const MOST_PLACES = 64;

// Each NPU has the place of its physical id, so a chip that is gone moves no other.
function marksOf(chips) {
  const places = new Map(chips.filter((chip) => chip.id !== null).map((chip) => [chip.id, chip]));
  const mark = (chip) => element("i", !chip ? "empty" : `${chip.tone} ${chip.health === "missing" ? "absent" : ""}`);
  const length = Math.min(Math.max(-1, ...places.keys()) + 1, MOST_PLACES);
  return element("span", "marks", ...Array.from({ length }, (_, id) => mark(places.get(id))));
}

function tile(host) {
  const devices = devicesOf(host);
  const marked = devices.filter((device) => device.tone !== "pass").map((device) => device.name);
  const about = host.tone !== "pass" && element("small", "", marked.length ? someOf(marked) : host.causes[0]?.rule);
  const marks = marksOf(devices.filter((device) => device.isChip));
  const tags = [...holdTags(host.name), ...marksIn(host.ages).map(tag)];
  const node = link({ host: host.name }, `tile ${host.tone}`, badge(host.tone, ""), element("span", "name", host.name), marks, about, ...tags);
  node.title = joined(`${host.name}: ${host.tone}`, host.group);
  return node;
}

const namesOf = (members) => members.map((host) => host.name);

function tiles(members, first) {
  const sorted = [...members].sort((one, other) => gravity(one.tone) - gravity(other.tone) || staleness(one.ages) - staleness(other.ages));
  const node = growing(sorted, tile, first, "tiles");
  node.style.setProperty("--name", `${members.reduce((most, host) => Math.max(most, host.name.length), 0)}ch`);
  return node;
}

function groupsOf(members) {
  const groups = new Map([...new Set(members.map((host) => host.group))].sort(natural).map((name) => [name, []]));
  members.forEach((host) => groups.get(host.group).push(host));
  return [...groups];
}

function portRow({ host, device, port, causes: own }) {
  const title = element("span", "", `${device.name} ${port.name.toLowerCase()} `, badge(toneOfState(port.state), port.state));
  const found = own.map((cause) => element("div", "", badge(cause.severity, cause.rule), ` ${cause.message}`));
  return row(host.name, ...holdTags(host.name), element("div", "wide", title, element("div", "", cableOf(port)), ...found));
}

function portsView({ ports }) {
  const isSick = ({ port, causes: own }) => own.length || toneOfState(port.state) !== "pass";
  const [sick, sound] = [ports.filter(isSick), ports.filter((one) => !isSick(one))];
  const title = heading("h2", `${counted(ports.length, "port")}, ${sick.length} with a fault`, copyButtons([...new Set(sick.map(({ host }) => host.name))]));
  return [title, rows([...sick, ...sound], portRow)];
}

function mapView({ hosts: shown, isNarrowed }) {
  const blockersOf = (name) => hostsByName.get(name).causes.filter((cause) => blocks(cause.severity));
  const section = (title, members) => members.length && element("section", "", heading("h3", title, copyButtons(namesOf(members), blockersOf)), tiles(members, 24));
  const group = ([name, members]) => {
    const good = members.filter((host) => host.verdict === "pass").length;
    const title = element("h3", "", `${name}: ${good} of ${members.length}${isNarrowed ? " shown" : ""} pass`);
    const content = () => [tiles(members, MANY_TILES), element("p", "", copyButtons(namesOf(members)))];
    return folding(idOf("group", name), "group", [title], content, !isNarrowed && shown.length <= MANY_TILES);
  };
  const passing = shown.filter((host) => host.verdict === "pass");
  const serving = namesOf(passing).filter((name) => !isOut(name));
  return [
    heading("h2", isNarrowed ? `${shown.length} of ${counted(hosts.length, "host")}` : "Hosts", copyButtons(namesOf(shown))),
    hint(shown.length ? "One bar for each NPU: low is sound, higher has a finding, hollow is missing." : "No host to show."),
    section("Blocked", shown.filter((host) => blocks(host.verdict))),
    section("Pass with a warning or a waiver", passing.filter((host) => host.tone !== "pass")),
    isNarrowed && section("Pass", passing.filter((host) => host.tone === "pass")),
    shown.length && heading("h3", "By group", copyButton(serving, `${serving.length} fit for jobs`)),
    ...groupsOf(shown).map(group),
  ];
}
