// The view is the part of the URL after #, so links, reload and Back work.

const FILTERS = ["q", "severity", "rule", "age", "finding"];
const NO_FILTER = Object.fromEntries(FILTERS.map((key) => [key, ""]));

function viewNow() {
  const given = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(["view", ...FILTERS, "order", "open", "host"].map((key) => [key, given.get(key) ?? ""]));
}

const addressOf = (change) => `#${new URLSearchParams(Object.entries({ ...viewNow(), ...change }).filter(([, value]) => value))}`;
const link = (change, className, ...children) => Object.assign(element("a", className, ...children), { change, href: addressOf(change) });
const hostLink = (name) => (hostsByName.has(name) ? link({ host: name }, "", name) : element("b", "", name));
const otherPage = document.querySelector("meta[name=other-page]").content;
const topologyLink = (q, text) => otherPage && Object.assign(element("a", "", text), { href: `${otherPage}#${new URLSearchParams(q && { q })}` });

// A name for an address, which the same thing also has in the next report.
const idOf = (word, ...more) => `${word}.${[...more.join()].reduce((sum, char) => (sum * 31 + char.codePointAt(0)) % 1679609, 0).toString(36)}`;
// The folds that the reader has opened, and with a minus those that the reader has closed.
const toggled = () => viewNow().open.split(" ").filter(Boolean);

// Its content is made when it is first opened.
function folding(id, className, summary, content, isOpenAtFirst) {
  const node = element("details", className, element("summary", "", ...summary));
  const fill = () => node.open && node.children.length === 1 && node.append(element("div", "", ...content()));
  const follow = () => {
    node.open = toggled().includes(id) || (isOpenAtFirst && !toggled().includes(`-${id}`));
    fill();
  };
  node.firstChild.onclick = (event) => {
    event.preventDefault();
    const others = toggled().filter((one) => one !== id && one !== `-${id}`);
    const own = node.open === isOpenAtFirst ? [node.open ? `-${id}` : id] : [];
    location.hash = addressOf({ open: [...others, ...own].join(" ") });
  };
  follow();
  return Object.assign(node, { follow, foldId: id, ontoggle: fill });
}
