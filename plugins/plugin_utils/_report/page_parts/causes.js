// The findings, and the checks that were left out.

const someOf = (names) => names.slice(0, 3).join(", ") + (names.length > 3 ? ` and ${names.length - 3} more` : "");
const fixOf = (cause) => element("p", "", element("b", "", "Fix: "), cause.fix);
const codesOf = (cause) => cause.codes.length && hint(`It can explain ${cause.codes.join(", ")}.`);
const evidenceOf = (cause, name) => growing(cause.evidence.get(name), (line) => element("div", "", line), 4);

function causeCard({ cause, names }, isOpen) {
  const all = cause.hosts.length;
  const count = !all ? "This run" : `${names.length < all ? `${names.length} of ` : ""}${counted(all, "host")}`;
  const summary = [
    element("span", "count", count),
    badge(cause.severity),
    " ",
    element("h3", "", cause.message),
    element("small", "", joined(cause.rule, someOf(names))),
  ];
  const row = (name) => element("div", "row", all ? hostLink(name) : element("b", "", name), element("div", "wide", evidenceOf(cause, name)));
  const actions = () => element("div", "bar", link({ rule: cause.rule }, "", `Only ${cause.rule}`), all && copyButton(names));
  return folding(`card cause ${cause.severity}`, summary, () => [fixOf(cause), growing(names, row, 3), codesOf(cause), actions()], isOpen);
}

function causesView({ causes: shown, isNarrowed }) {
  const isOpen = (item) => item === shown[0] || shown.length <= 3;
  const none = isNarrowed ? "No cause matches." : "No check found anything.";
  return [heading("h2", "Causes"), shown.length ? growing(shown, (item) => causeCard(item, isOpen(item)), 30) : hint(none)];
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
    return folding("card", summary, () => [growing(names, hostLink, 48, "names"), copyButton(names)], false);
  };
  return [
    heading("h2", "Checks that were left out"),
    hint(leftOut.length ? "A pass says nothing about these." : "None."),
    growing(leftOut, card, 100),
  ];
}
