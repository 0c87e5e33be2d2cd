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

function copyButton(names) {
  const node = button(`Copy ${counted(names.length, "host")}`, () => copy(names, node));
  return names.length ? node : null;
}
