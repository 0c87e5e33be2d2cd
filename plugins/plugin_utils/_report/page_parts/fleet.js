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

const explains = (finding) => finding.codes.some((code) => code in report.meanings);
const reach = (finding) => finding.hosts.length || Number.MAX_SAFE_INTEGER;
const causes = report.findings.sort(
  (one, other) =>
    explains(other) - explains(one) || gravity(one.severity) - gravity(other.severity) || reach(other) - reach(one),
);
for (const cause of causes) {
  cause.evidence = new Map(Object.entries(cause.evidence));
  cause.devices = new Map(Object.entries(cause.devices ?? {}));
  cause.hosts.sort(natural).forEach((name) => hostsByName.get(name).causes.push(cause));
}
for (const host of hosts) host.tone = gravest([host.verdict, ...host.causes.map((cause) => cause.severity)]);

// The lists are Device and Link of page_devices.py.
const linkOf = ([name, state, address, cable, source, about]) => ({ name, state, address, cable, source, about });

function deviceOf([id, health, about, faults, links], host) {
  const isChip = typeof id !== "string";
  const isNamed = (named) => named === id || String(named).startsWith(`${id}:`);
  const own = host.causes.filter((cause) => cause.devices.get(host.name)?.some(isNamed));
  const device = { id, isChip, name: isChip ? `NPU ${id ?? "?"}` : id, health, about, faults, causes: own };
  device.links = links.map(linkOf);
  // Where no finding names it, as under gate_skip_rules, what is not sound still does not look so.
  const states = [health, ...device.links.map((link) => link.state)];
  device.tone = gravest(own.length ? own.map((cause) => cause.severity) : states.map(toneOfState));
  return device;
}

const toneOfState = (state) => (state === "not read" ? "unknown" : ["", "OK", "UP", "ACTIVE"].includes(state) ? "pass" : "warn");
const devicesOf = (host) => host.devices.map((device) => deviceOf(device, host));
