// Copies hosts as `--limit` takes them.

const isPlain = (name) => /^[\p{L}\p{N}_][\p{L}\p{N}_.-]*$/u.test(name);

// Any other name would mean something to Ansible or the shell, so it becomes a regular expression for itself alone.
function limitOf(names) {
  if (names.every(isPlain)) return names.join();
  const escaped = (name) => name.replace(/[^\w-]/gu, (char) => `\\U${char.codePointAt(0).toString(16).padStart(8, "0")}`);
  return `'${names.map((name) => (isPlain(name) ? name : `~${escaped(name)}$`)).join()}'`;
}

let copiedTimer;
function copy(names, source) {
  const note = byId("copied");
  const [status, field] = note.children;
  clearTimeout(copiedTimer);
  note.hidden = false;
  field.value = limitOf(names);
  field.focus();
  field.select();
  // navigator.clipboard is missing on a page that comes over plain HTTP.
  const isCopied = document.execCommand("copy");
  status.textContent = isCopied ? `Copied ${counted(names.length, "host")} for --limit` : "Copy this list for --limit";
  if (!isCopied) return;
  source.focus();
  copiedTimer = setTimeout(() => (note.hidden = true), 4000);
}

function copyButton(names, what = counted(names.length, "host")) {
  const node = button(`Copy ${what}`, () => copy(names, node));
  return names.length ? node : null;
}

// A host is in hand if it is out, or if all that `causesOf` gives for it is on chips that are fenced.
function copyButtons(names, causesOf = () => []) {
  const isFenced = (cause, name) => cause.devices.get(name)?.every((id) => fencesOf(name).includes(id));
  const isInHand = (name) => isOut(name) || (causesOf(name).length > 0 && causesOf(name).every((cause) => isFenced(cause, name)));
  const [open, inHand] = [names.filter((name) => !isInHand(name)), names.filter(isInHand)];
  return element("span", "buttons", copyButton(open), copyButton(inHand, `${inHand.length} already out`));
}
