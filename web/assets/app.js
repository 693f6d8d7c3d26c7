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

async function load(address) {
  const url = new URL(address, location.origin + location.pathname); // without any password that the page's own has
  const response = await fetch(url, { signal: AbortSignal.timeout(15000) });
  const main = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("main");
  if (!main) throw new Error(`the answer was ${response.status}, and not a page`);
  return main;
}

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

async function refresh() {
  const main = await load(location.search);
  // A link that moves between press and release loses the click.
  if (Date.now() - pressed > 500) morph(document.getElementById("main"), main);
}

// stayLive updates the page, and has its button say whenever it does not.
async function stayLive(button) {
  let frozen = false;
  const show = () => {
    const selected = !getSelection().isCollapsed;
    button.ariaPressed = !frozen && !selected;
    button.lastChild.textContent = frozen ? "Frozen" : selected ? "Frozen by selection" : "Live";
  };
  document.addEventListener("selectionchange", show);
  button.addEventListener("click", () => {
    frozen = button.ariaPressed === "true";
    getSelection().removeAllRanges();
    show();
  });
  const interval = document.getElementById("state") ? 1000 : 2500;
  while (document.querySelector("main[data-live]")) {
    await sleep(interval);
    if (document.hidden || button.ariaPressed !== "true") continue;
    document.getElementById("stale").hidden = await refresh().then(() => true, () => false);
  }
  button.hidden = true;
  searchOn();
}

// searchOn fills a page that one request could not. After a failure, its link is left for the visitor to follow.
async function searchOn() {
  const rows = document.querySelector("#results tbody");
  for (let more; (more = document.getElementById("more")) && rows.children.length < 50; ) {
    more.hidden = true;
    const main = await load(more.getAttribute("href")).catch(() => null);
    more.hidden = false;
    if (!main?.querySelector("#rest")) return;
    rows.append(...main.querySelectorAll("#results tbody tr"));
    document.getElementById("rest").replaceWith(main.querySelector("#rest"));
  }
}

addEventListener("DOMContentLoaded", () => {
  const url = new URL(location);
  for (const name of ["done", "asked", "applied", "refused"]) url.searchParams.delete(name);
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
  else searchOn();
});

// The second half of a double click may land on the page that the first half brought, where Pause has
// become Resume, a question has appeared, or the list is back.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest(":is(form[method=post], #notice ~ main) :is(a, button)")) event.preventDefault();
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
