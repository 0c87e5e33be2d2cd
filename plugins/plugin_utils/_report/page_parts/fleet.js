// The report, arranged by host and in the order in which it is read.

const report = JSON.parse(byId("data").textContent);
const TONES = ["fail", "unknown", "warn", "waived", "pass"];
const gravity = (tone) => TONES.indexOf(tone);
const gravest = (tones) => TONES.find((tone) => tones.includes(tone)) ?? "pass";
const blocks = (tone) => tone === "fail" || tone === "unknown";
const natural = new Intl.Collator("en", { numeric: true }).compare;

// A host may be named `constructor`, so nothing is looked up by name in a plain object.
const verdicts = new Map(Object.entries(report.hosts));
const hosts = report.tiles.sort((one, other) => natural(one.name, other.name));
const hostsByName = new Map(hosts.map((host) => [host.name, host]));
for (const host of hosts) Object.assign(host, { verdict: verdicts.get(host.name), causes: [] });

const holds = (report.out ?? []).sort((one, other) => natural(one.host, other.host));
const outNames = new Set(holds.filter((hold) => hold.npu === null).map((hold) => hold.host));
const fences = holds.filter((hold) => hold.npu !== null);
const isOut = (name) => outNames.has(name);
const fencesOf = (name) => fences.filter((hold) => hold.host === name).map((hold) => hold.npu);

const omissions = [
  { rule: "Every check", reason: "the host was not probed", hosts: report.unprobed, isWhole: true },
  { rule: "Every check", reason: "the host is outside this run", hosts: report.outside, isWhole: true },
  ...report.left_out,
];

// The marks of news.py, the most pressing first.
const MARKS = ["new", "worse", "recurring", "first"];
const ageOf = (cause, name) => cause.ages.get(name) ?? { marks: [], since: "" };
const marksIn = (ages) => MARKS.filter((mark) => ages.some((age) => age.marks.includes(mark)));
const staleness = (ages) => [...MARKS, undefined].indexOf(marksIn(ages)[0]);
const causes = report.findings;
for (const cause of causes) {
  const ages = report.ages.filter((age) => ["rule", "severity", "message"].every((key) => age[key] === cause[key]));
  Object.assign(cause, {
    // The reminder of an incident adds a remark to the message, and a link must still find it.
    id: idOf(cause.rule, cause.severity, cause.message.replace(/ \([^()]*\)$/, "")),
    text: [cause.rule, cause.severity, cause.message, cause.fix, ...cause.codes].join("\n"),
    isOfPorts: report.port_rules.includes(cause.rule),
    evidence: new Map(Object.entries(cause.evidence)),
    devices: new Map(Object.entries(cause.devices ?? {})),
    ages: new Map(ages.flatMap((age) => age.hosts.map((name) => [name, age]))),
    trends: new Map(report.cause_trends.filter(([message]) => message === cause.message).map((row) => row.slice(1))),
  });
  const ranks = new Map(cause.hosts.map((name) => [name, staleness([ageOf(cause, name)])]));
  cause.hosts.sort((one, other) => ranks.get(one) - ranks.get(other) || natural(one, other));
}
const explains = (cause) => cause.codes.some((code) => code in report.meanings);
const reach = (cause) => cause.hosts.length || Number.MAX_SAFE_INTEGER;
const ranksOf = (cause) => [-explains(cause), -blocks(cause.severity), staleness([...cause.ages.values()]), gravity(cause.severity), -reach(cause)];
const byRanks = (ranks) => (one, other) => ranks.get(one).map((rank, index) => rank - ranks.get(other)[index]).find(Boolean) ?? 0;
causes.sort(byRanks(new Map(causes.map((cause) => [cause, ranksOf(cause)]))));
for (const cause of causes) cause.hosts.forEach((name) => hostsByName.get(name).causes.push(cause));
for (const host of hosts) {
  host.tone = gravest([host.verdict, ...host.causes.map((cause) => cause.severity)]);
  host.ages = host.causes.map((cause) => ageOf(cause, host.name));
}

// The lists are Device and Link of page_devices.py.
const linkOf = ([name, state, address, cable, source, about]) => ({ name, state, address, cable, source, about });

function deviceOf([id, health, about, faults, links], host) {
  const isChip = typeof id !== "string";
  const isNamed = (named) => String(named) === String(id) || String(named).startsWith(`${id}:`);
  const own = host.causes.filter((cause) => cause.devices.get(host.name)?.some(isNamed));
  const device = { id, isChip, name: isChip ? `NPU ${id ?? "?"}` : id, health, about, faults, causes: own };
  device.links = links.map(linkOf);
  // Where no finding names it, as under gate_skip_rules, what is not sound still does not look so.
  const states = [health, ...device.links.map((link) => link.state)];
  device.tone = gravest(own.length ? own.map((cause) => cause.severity) : states.map(toneOfState));
  return device;
}

const toneOfState = (state) => (state === "not read" ? "unknown" : ["", "OK", "UP", "ACTIVE"].includes(state) ? "pass" : "warn");
const devicesOf = (host) => (host.parts ??= host.devices.map((device) => deviceOf(device, host)));
const partsOf = (cause, name) => (cause.devices.has(name) ? devicesOf(hostsByName.get(name)).filter((device) => device.causes.includes(cause)) : []);
