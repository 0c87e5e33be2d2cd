// What the filters leave of the report.

const textOf = (...parts) => parts.flat(Infinity).join("\n").toLowerCase();

function textOfHost(host) {
  const names = host.devices.map(([id]) => (typeof id === "number" ? `NPU ${id}` : ""));
  const trends = host.trends.map(([part, what]) => [part, what]);
  return (host.text ??= textOf(host.name, host.group, host.about, names, host.devices, trends, host.loads));
}

function select({ q, severity, rule }) {
  const phrase = q.trim().toLowerCase();
  const has = (...parts) => !phrase || textOf(parts).includes(phrase);
  const found = new Set(hosts.filter((host) => !phrase || textOfHost(host).includes(phrase)).map((host) => host.name));
  const isOfRule = (item) => !rule || item.rule === rule;
  const isOfSeverity = (cause) => !severity || severity === cause.severity || (severity === "blocking" && blocks(cause.severity));

  const chosen = causes.filter((cause) => isOfRule(cause) && isOfSeverity(cause));
  const shown = chosen.flatMap((cause) => {
    const isWhole = has(cause.rule, cause.severity, cause.message, cause.fix, cause.codes);
    // A finding about the run has its evidence by variable.
    const all = cause.hosts.length ? cause.hosts : [...cause.evidence.keys()];
    const names = all.filter((name) => isWhole || found.has(name) || has(name, cause.evidence.get(name)));
    return isWhole || names.length ? [{ cause, names }] : [];
  });
  const named = new Set(shown.flatMap(({ cause, names }) => (cause.hosts.length ? names : [])));
  const affected = new Set(chosen.flatMap((cause) => cause.hosts));
  const isChosen = (name) => !(rule || severity) || affected.has(name);

  const leftOut = report.left_out.filter(isOfRule).map((item) => {
    const isWhole = has(item.rule, item.reason);
    return { ...item, hosts: item.hosts.filter((name) => (isWhole || found.has(name)) && (!severity || isChosen(name))) };
  });
  const ofHosts = (key, shownOf) =>
    hosts
      .filter((host) => isChosen(host.name))
      .flatMap((host) => host[key].filter((row) => has(host.name, host.group, shownOf(row))).map((row) => ({ host, row })));
  return {
    isNarrowed: Boolean(phrase || rule || severity),
    causes: shown,
    hosts: hosts.filter((host) => named.has(host.name) || (found.has(host.name) && !(rule || severity))),
    leftOut: leftOut.filter((item) => item.hosts.length),
    changes: (report.changes ?? []).filter((change) => isChosen(change.host) && has(Object.values(change))),
    trends: ofHosts("trends", (row) => row),
    loads: ofHosts("loads", (row) => row),
  };
}
