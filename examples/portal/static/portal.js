// The portal works without this script, which spares its users some clicks and reloads.
"use strict";

const main = document.querySelector("main");
let latest = 0;

// update fetches a page, and puts in those of its parts that have changed.
async function update(url) {
  const mine = ++latest;
  const response = await fetch(url);
  if (response.redirected) return location.assign(response.url);
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (mine !== latest) return;
  const focused = document.activeElement.id;
  for (const part of page.querySelectorAll("[data-part]")) {
    const shown = document.getElementById(part.id);
    if (!shown.isEqualNode(part)) shown.replaceWith(part);
  }
  if (focused) document.getElementById(focused)?.focus();
  main.dataset.live = page.querySelector("main").dataset.live ?? "";
}

async function show(url) {
  document.getElementById("stale").hidden = await update(url).then(() => true, () => false);
}

async function stayLive() {
  while (main.dataset.live) {
    await new Promise((resolve) => setTimeout(resolve, Number(main.dataset.live)));
    if (!document.hidden) await show(location.href);
  }
}
stayLive();

document.querySelector("[type=file]")?.addEventListener("change", ({ target }) => {
  if (target.value) target.form.submit();
});

document.getElementById("mapping")?.addEventListener("change", ({ target }) => {
  const query = new URLSearchParams(new FormData(target.form));
  if ("remaps" in target.dataset) query.delete("column"); // they are other columns now
  history.replaceState(null, "", "?" + query);
  show(location.href);
});

// The second half of a double click on Pause would land on Resume.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
});
