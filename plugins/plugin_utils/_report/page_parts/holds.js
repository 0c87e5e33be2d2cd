// Who is out of service or fenced.

const HOLD_WORDS = { out: "Out of service", ticket: "Out of service, with a ticket" };
const titleOfHold = (hold) => HOLD_WORDS[hold.state] ?? `NPU ${hold.npu} is fenced`;
const holdTags = (name) => [isOut(name) && tag("out"), fencesOf(name).length && tag("fenced")];

function holdCard(hold) {
  const state = report.outside.includes(hold.host) ? "outside this run" : report.unprobed.includes(hold.host) && "not probed";
  return element(
    "article",
    "card hold",
    element("h3", "", hostLink(hold.host), ` ${titleOfHold(hold)}`),
    hint(joined(`since ${whenOf(hold.since)}`, state)),
    growing(hold.why, (line) => element("div", "", line), 4),
    element("p", "", element("b", "", "Way back: "), hold.way_back),
    ...hold.commands.map((command) => element("code", "", command)),
  );
}

function outView({ out }) {
  const names = [...new Set(out.map((hold) => hold.host))];
  return [heading("h2", "Out of service or fenced", copyButton(names)), growing(out, holdCard, 30)];
}
