// The findings, and the checks that were left out.

const someOf = (names) => names.slice(0, 3).join(", ") + (names.length > 3 ? ` and ${names.length - 3} more` : "");
const fixOf = (cause) => element("p", "", element("b", "", "Fix: "), cause.fix);
const codesOf = (cause) => cause.codes.length && hint(`It can explain ${cause.codes.join(", ")}.`);

function cablesOf(cause, name) {
  const cabled = (device) => device.links.filter((port) => port.cable).map((port) => element("div", "", `${device.name} → `, cableOf(port)));
  return cause.isOfPorts ? growing(partsOf(cause, name).flatMap(cabled), (node) => node, 4) : null;
}

// What one finding says of one host.
function evidenceOf(cause, name) {
  const { since, marks, why } = ageOf(cause, name);
  const past = since && element("small", "", ...marks.map(tag), joined(`since ${whenOf(since)}${marks.includes("first") ? " or earlier" : ""}`, why));
  const lines = growing(cause.evidence.get(name), (line) => element("div", "", line), 4);
  return element("div", "wide", lines, cablesOf(cause, name), past, ...(cause.trends.get(name) ?? []).map((trend) => trendRow(trend)));
}

const sincesOf = ({ cause, names }) => [...new Set(names.map((name) => ageOf(cause, name).since))].filter(Boolean).sort();

function causeCard({ cause, names }, isOpen) {
  const all = cause.hosts.length;
  const count = !all ? "This run" : `${names.length < all ? `${names.length} of ` : ""}${counted(all, "host")}`;
  const ages = names.map((name) => ageOf(cause, name));
  const tagOf = (mark, marked = ages.filter((age) => age.marks.includes(mark)).length) =>
    Object.assign(tag(mark), { textContent: marked < names.length ? `${marked} ${mark}` : mark });
  const [since] = sincesOf({ cause, names });
  const summary = [
    element("span", "count", count),
    badge(cause.severity),
    " ",
    ...marksIn(ages).map((mark) => tagOf(mark)),
    element("h3", "", cause.message),
    element("small", "", joined(cause.rule, someOf(names), since && `since ${whenOf(since)}`)),
  ];
  const row = (name) => element("div", "row", all ? hostLink(name) : element("b", "", name), ...holdTags(name), evidenceOf(cause, name));
  const links = () => element("span", "buttons", link({ finding: cause.id }, "", "Link to this finding"), link({ rule: cause.rule, finding: "" }, "", `Only ${cause.rule}`));
  const actions = () => element("div", "bar", links(), all && copyButtons(names, () => [cause]));
  return folding(cause.id, `card cause ${cause.severity}`, summary, () => [fixOf(cause), growing(names, row, 3), codesOf(cause), actions()], isOpen);
}

function causesView({ causes: shown, isNarrowed }) {
  if (viewNow().order) shown.sort((one, other) => natural(sincesOf(other).at(-1) ?? "", sincesOf(one).at(-1) ?? ""));
  const isOpen = (item) => item === shown[0] || shown.length <= 3;
  const first = Math.max(30, 1 + shown.findLastIndex(({ cause }) => toggled().includes(cause.id)));
  const none = isNarrowed ? nothingMatches("finding") : hint("No check found anything.");
  return [heading("h2", "Causes"), shown.length ? growing(shown, (item) => causeCard(item, isOpen(item)), first) : none];
}

function nothingMatches(noun) {
  const blocked = hosts.filter((host) => blocks(host.verdict)).length;
  const rest = `The whole report has ${counted(causes.length, "finding")}, and blocks ${counted(blocked, "host")}. `;
  return element("p", "card empty", element("b", "", `No ${noun} matches this filter. `), rest, link(NO_FILTER, "", "Clear the filter"));
}

function leftOutView({ leftOut }) {
  const card = (item) => {
    const names = item.hosts.sort(natural);
    const summary = [
      element("span", "count", counted(names.length, "host")),
      element("h3", "", item.rule),
      `: ${item.reason}`,
      element("small", "", someOf(names)),
    ];
    return folding(idOf("left", item.rule, item.reason), "card", summary, () => [growing(names, hostLink, 48, "names"), copyButtons(names)], false);
  };
  return [
    heading("h2", "Checks that were left out"),
    hint(leftOut.length ? "A pass says nothing about these." : "None."),
    growing(leftOut, card, 100),
  ];
}
