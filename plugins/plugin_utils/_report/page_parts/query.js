// Reads a search: any of its hosts, and all of its words in any order. topology.html has this too.

const MOST_NAMES = 20000;
const textOf = (...parts) => parts.flat(Infinity).join("\n").toLowerCase();

// Unfolds ranges as Slurm and the console write them, and as an inventory does: n[01-04,07] and n[01:04].
function unfolded(word) {
  const [, head, ranges, tail] = word.match(/^(.*?)\[([\d,:-]+)\](.*)$/) ?? [];
  if (!ranges) return [word];
  const numbers = ranges.split(",").flatMap((range) => {
    const [first, last = first] = range.split(/[-:]/);
    const length = Math.min(last - first + 1, MOST_NAMES);
    return Array.from({ length }, (_, step) => `${Number(first) + step}`.padStart(first.length, "0"));
  });
  const tails = unfolded(tail);
  return numbers.slice(0, MOST_NAMES / tails.length).flatMap((number) => tails.map((end) => head + number + end));
}

// Part of a word matches too, unless `isWhole` knows the word: leaf-1 is not the start of leaf-10.
function queryOf(text, names, isWhole) {
  const tokens = text.toLowerCase().match(/\b(?:npu|port) \d+(?!\S)|(?:\[[^\]]*\]|[^\s,;，、'"])+/g) ?? [];
  const shortOf = (name) => name.replace(/\.(?!\d).*/, "");
  const shapeOf = (name) => shortOf(name).replace(/\d+/g, "0");
  const known = new Set(tokens.length ? names.flatMap((name) => [name.toLowerCase(), shortOf(name.toLowerCase())]) : []);
  // In a pasted list, a name that this page lacks must not hide the others.
  const shapes = new Set([...known].map(shapeOf));
  const isAlike = (word) => /\d/.test(word) && shapes.has(shapeOf(word)) && !isWhole(word);
  const isNamed = (word) => known.has(word) || unfolded(word)[0] !== word;
  const isList = tokens.filter((word) => isNamed(word) || isAlike(word)).length > 1;
  const isHost = (word) => isNamed(word) || (isList && isAlike(word));
  const listed = new Set(tokens.filter(isHost).flatMap(unfolded));
  const words = tokens.filter((word) => !isHost(word));
  const patternOf = (word) => {
    const plain = word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    return new RegExp(word.includes(" ") || isWhole(word) ? `(?<![\\w-])${plain}(?![.-]?\\w)` : plain);
  };
  const patterns = new Map(words.map((word) => [word, patternOf(word)]));
  return {
    words,
    isEmpty: !tokens.length,
    unknown: [...listed].filter((name) => !known.has(name)),
    hasHost: (name) => words.length === tokens.length || listed.has(name.toLowerCase()) || listed.has(shortOf(name.toLowerCase())),
    matches: (own, wanted = words) => wanted.every((word) => patterns.get(word).test(own)),
  };
}
