// The view is the part of the URL after #, so links, reload and Back work.

const FILTERS = ["q", "severity", "rule"];
const NO_FILTER = { q: "", severity: "", rule: "" };

function viewNow() {
  const given = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(["view", ...FILTERS, "host"].map((key) => [key, given.get(key) ?? ""]));
}

const addressOf = (change) => `#${new URLSearchParams(Object.entries({ ...viewNow(), ...change }).filter(([, value]) => value))}`;
const link = (change, className, ...children) => Object.assign(element("a", className, ...children), { href: addressOf(change) });
const hostLink = (name) => (hostsByName.has(name) ? link({ host: name }, "", name) : element("b", "", name));
