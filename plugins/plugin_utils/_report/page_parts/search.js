// What the filters leave of the report.

const everyName = [...hosts.map((host) => host.name), ...report.outside];
const textOfHost = (name) => (hostsByName.has(name) ? textOf(name, hostsByName.get(name).group, hostsByName.get(name).about) : textOf(name));
const textOfChip = (device) => (device.ownText ??= textOf(device.name, device.health, device.about, device.faults));
const textOfPort = (port) => (port.text ??= textOf(port.name, port.state, port.address, port.cable, port.source, port.about));
const textOfDevice = (device) => (device.text ??= textOf(textOfChip(device), device.links.map(textOfPort)));

// The names of switches and their ports, and the addresses. Few readers search, so they are collected late.
let cableWords, addresses;
function queryNow(text) {
  if (text && !cableWords) {
    const ports = hosts.flatMap(devicesOf).flatMap((device) => device.links);
    const wordsOf = (key) => new Set(ports.flatMap((port) => port[key].toLowerCase().split(" ")));
    [cableWords, addresses] = [wordsOf("cable"), wordsOf("address")];
  }
  return queryOf(text, everyName, (word) => cableWords.has(word) || addresses.has(word));
}

// Returns the ports that are cabled to the switch of the search, or null if the search names none.
function portsOf(query, members) {
  const isStart = (word) => word.length > 2 && [...cableWords].some((whole) => whole.startsWith(word));
  const named = query.words.filter((word) => cableWords.has(word) || (isStart(word) && !everyName.some((name) => textOf(name).includes(word))));
  if (!named.length) return null;
  const all = members.flatMap((host) => devicesOf(host).flatMap((device) => device.links.map((port) => ({ host, device, port }))));
  return all
    .filter(({ port }) => query.matches(textOf(port.cable, port.source), named))
    .map((one) => ({ ...one, causes: one.device.causes.filter((cause) => cause.isOfPorts) }))
    .filter(({ host, device, port, causes: own }) => query.matches(textOf(textOfHost(host.name), device.name, textOfPort(port), own.map((cause) => cause.text))));
}

function select({ q, severity, rule, age, finding }) {
  const query = queryNow(q);
  const has = (name, ...parts) => query.hasHost(name) && (!query.words.length || query.matches(textOf(textOfHost(name), parts)));
  const isOfRule = (item) => !rule || item.rule === rule;
  const isOfSeverity = (cause) => !severity || severity === cause.severity || (severity === "blocking" && blocks(cause.severity));
  const isOfAge = ({ marks }) => !age || marks.includes(age) || age === (marks.length ? "marked" : "old");
  // A finding about the run has its evidence by variable.
  const namesIn = (cause) => (cause.hosts.length ? cause.hosts : [...cause.evidence.keys()]).filter((name) => isOfAge(ageOf(cause, name)));

  const chosen = causes.filter((cause) => isOfRule(cause) && isOfSeverity(cause) && (!finding || cause.id === finding));
  const shown = chosen.flatMap((cause) => {
    // A switch finds what is wrong with its ports, and not with the chips behind them.
    const textsOfParts = (name) => partsOf(cause, name).map(cause.isOfPorts ? textOfDevice : textOfChip);
    const isFound = (name, own = [cause.text, cause.evidence.get(name), ageOf(cause, name).marks]) =>
      has(name, own) || (query.hasHost(name) && textsOfParts(name).some((text) => has(name, own, text)));
    const names = namesIn(cause).filter((name) => query.isEmpty || isFound(name));
    return names.length || (!cause.evidence.size && !age && has("", cause.text)) ? [{ cause, names }] : [];
  });
  const isPicked = Boolean(rule || severity || age || finding);
  const named = new Set(shown.flatMap(({ cause, names }) => (cause.hosts.length ? names : [])));
  const affected = new Set(chosen.flatMap(namesIn));
  const isChosen = (name) => !isPicked || affected.has(name);
  const isFound = (host) =>
    has(host.name, host.trends.map(([part, what]) => [part, what]), host.loads) ||
    (query.hasHost(host.name) && devicesOf(host).some((device) => has(host.name, textOfDevice(device))));

  const leftOut = omissions.filter((item) => item.isWhole || isOfRule(item)).map((item) => {
    const isWanted = (name) => has(name, item.rule, item.reason) && (!(severity || age || finding) || isChosen(name));
    return { ...item, hosts: item.hosts.filter(isWanted) };
  });
  const ofHosts = (key) =>
    hosts.filter((host) => isChosen(host.name)).flatMap((host) => host[key].filter((row) => has(host.name, row)).map((row) => ({ host, row })));
  const ports = portsOf(query, hosts.filter((host) => query.hasHost(host.name) && isChosen(host.name)));
  return {
    isNarrowed: isPicked || !query.isEmpty,
    unknown: query.unknown,
    causes: shown,
    hosts: hosts.filter((host) => named.has(host.name) || (!isPicked && !ports && isFound(host))),
    ports: ports?.filter((one) => !isPicked || one.causes.some((cause) => chosen.includes(cause))),
    out: holds.filter((hold) => isChosen(hold.host) && has(hold.host, titleOfHold(hold), hold.why)),
    leftOut: leftOut.filter((item) => item.hosts.length),
    changes: (report.changes ?? []).filter((change) => isChosen(change.host) && has(change.host, Object.values(change))),
    trends: ofHosts("trends"),
    loads: ofHosts("loads"),
  };
}
