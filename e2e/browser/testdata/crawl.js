// Follows links from the overview, and adds what it finds to visits. A busy fleet makes new links for ever, so it
// follows all those of each page that it reads, and reads one page of each sort.
window.visits = [];
window.crawling = true;

// Pages are of one sort if they have one name, the same parameters, and for a job one kind and state.
function sortOf(address, heading) {
  const url = new URL(address, location);
  return [url.pathname, [...url.searchParams.keys()], url.pathname.endsWith("/job") && heading].join(" ");
}

async function crawl() {
  const links = new Map([["overview", "the start"]]);
  const sorts = new Set();
  for (const [address, from] of links) {
    const response = await fetch(address);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const heading = page.querySelector("h1")?.textContent ?? "";
    visits.push({ address, from, heading, status: response.status });
    if (sorts.has(sortOf(address, heading))) continue;
    sorts.add(sortOf(address, heading));
    for (const link of page.querySelectorAll("a[href]")) {
      const [to] = link.getAttribute("href").split("#");
      if (to && !links.has(to)) links.set(to, address);
    }
  }
}

crawl().finally(() => (crawling = false));
true;
