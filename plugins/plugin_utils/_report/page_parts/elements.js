// Small parts that every view is made of.

// Children that are strings become text nodes, so nothing from a host is ever parsed as markup.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

const byId = (id) => document.getElementById(id);
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const joined = (...parts) => parts.filter(Boolean).join(" · ");
const hint = (text) => element("p", "hint", text);
const heading = (tag, text, action) => element("div", "bar", element(tag, "", text), action);
const button = (text, onclick) => Object.assign(element("button", "", text), { type: "button", onclick });

const SIGNS = { fail: "✕", unknown: "?", warn: "!", waived: "–", pass: "✓" };
const badge = (tone, word = tone.toUpperCase()) => element("b", `badge ${tone}`, `${SIGNS[tone]} ${word}`);
const tag = (word) => element("b", `tag ${word}`, word);

function agoOf(time) {
  const minutes = Math.floor((Date.now() - new Date(time)) / 60000);
  const [size, unit] = minutes >= 2880 ? [1440, "day"] : minutes >= 120 ? [60, "hour"] : [1, "minute"];
  return minutes > 0 ? ` (${counted(Math.floor(minutes / size), unit)} ago)` : "";
}

// A host's own record can hold anything in place of a time.
const whenOf = (time) => (isNaN(new Date(time)) ? time : `${new Date(time).toISOString().slice(0, 16).replace("T", " ")} UTC${agoOf(time)}`);

// A long list grows on request, which keeps a large fleet quick.
function growing(items, draw, first, className = "") {
  const list = element("div", className);
  const grow = (count) => {
    const added = items.slice(list.children.length, list.children.length + count).map((item) => draw(item));
    list.append(...added);
    more.textContent = `Show more (${(items.length - list.children.length).toLocaleString("en")} left)`;
    more.hidden = list.children.length === items.length;
    return added[0];
  };
  const more = button("", () => {
    const next = grow(200);
    (next.querySelector("a, summary") ?? next).focus();
  });
  more.className = "more";
  grow(first);
  return element("div", "", list, items.length > first && more);
}
