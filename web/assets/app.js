// The dashboard works without this script, which keeps pages up to date and remembers the theme.
"use strict";

const root = document.documentElement;
root.dataset.scripted = "";
if (localStorage.batonTheme) root.dataset.theme = localStorage.batonTheme;

// morph makes one node like another while keeping what it can, and with that focus and scroll positions.
// An element never turns into one of another id, so a focused button never becomes a different one.
function morph(node, wanted) {
  if (node.nodeName !== wanted.nodeName || node.id !== wanted.id) return node.replaceWith(wanted);
  if (node.isEqualNode(wanted) || node.dataset?.edited) return;
  if (node.nodeType !== Node.ELEMENT_NODE) return void (node.nodeValue = wanted.nodeValue);
  for (const name of node.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  const byID = new Map([...node.children].map((child) => [child.id, child]));
  const ids = new Set([...wanted.children].map((child) => child.id));
  for (const [id, child] of byID) {
    if (id && !ids.has(id)) child.remove();
  }
  const children = [...wanted.childNodes].filter((child) => !isIndent(child));
  [...node.childNodes].filter(isIndent).forEach((child) => child.remove());
  children.forEach((child, i) => {
    const here = node.childNodes[i];
    const old = child.id ? byID.get(child.id) : here?.id ? undefined : here;
    if (!old || old !== here) node.insertBefore(old ?? child, here ?? null);
    if (old) morph(old, child);
  });
  while (node.childNodes.length > children.length) node.lastChild.remove();
}

function isIndent(node) {
  return node.nodeType === Node.TEXT_NODE && /^\s*\n\s*$/.test(node.nodeValue) && !["PRE", "TEXTAREA"].includes(node.parentNode.nodeName);
}

let pressed = 0;
addEventListener("pointerdown", () => (pressed = Date.now()));

async function refresh() {
  const response = await fetch(location.origin + location.pathname + location.search, { signal: AbortSignal.timeout(15000) });
  const main = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("main");
  if (!main) throw new Error(`the answer was ${response.status}, and not a page`);
  // A link that moves between press and release loses the click.
  if (Date.now() - pressed > 500) morph(document.getElementById("main"), main);
}

async function stayLive(button) {
  button.addEventListener("click", () => {
    button.ariaPressed = button.ariaPressed !== "true";
    button.lastChild.textContent = button.ariaPressed === "true" ? "Live" : "Frozen";
  });
  const interval = document.getElementById("state") ? 1000 : 2500;
  while (document.querySelector("main[data-live]")) {
    await new Promise((resolve) => setTimeout(resolve, interval));
    if (document.hidden || button.ariaPressed !== "true" || !getSelection().isCollapsed) continue;
    document.getElementById("stale").hidden = await refresh().then(() => true, () => false);
  }
}

addEventListener("DOMContentLoaded", () => {
  const url = new URL(location);
  for (const name of ["done", "applied", "refused"]) url.searchParams.delete(name);
  if (document.getElementById("notice")) history.replaceState(null, "", url);

  document.getElementById("theme").addEventListener("click", () => {
    const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    localStorage.batonTheme = root.dataset.theme = dark ? "light" : "dark";
  });
  for (const current of document.querySelectorAll("nav [aria-current]")) {
    current.parentNode.scrollLeft = current.offsetLeft - innerWidth / 3;
  }
  const live = document.getElementById("live");
  if (live) stayLive(live);
});

// The second half of a double click may land on the page that the first half brought, where Pause has
// become Resume or a question has appeared.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form[method=post] :is(a, button)")) event.preventDefault();
});

let submitted = 0;
addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (Date.now() - submitted < 1000) event.preventDefault();
  else submitted = Date.now();
});

addEventListener("input", (event) => {
  if (event.target.form) event.target.form.dataset.edited = "yes";
});

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input, select, textarea")) return;
  event.preventDefault();
  const search = document.getElementById("search");
  if (search) search.focus();
  else location = "jobs#search";
});
