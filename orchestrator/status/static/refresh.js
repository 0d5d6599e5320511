// Fetches the page again and changes only what differs, which keeps scroll positions and focus.

const interval = 1000 * document.body.dataset.refreshSeconds;
const stale = document.getElementById("stale");

function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element) || old.nodeName !== fresh.nodeName) return old.replaceWith(fresh);
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const before = [...old.childNodes];
  const after = [...fresh.childNodes];
  after.forEach((child, index) => (before[index] ? update(before[index], child) : old.append(child)));
  before.slice(after.length).forEach((child) => child.remove());
}

async function refresh() {
  if (document.hidden) return;
  try {
    // A relative address would inherit a login typed into the address bar, which fetch refuses.
    const address = location.origin + location.pathname + location.search;
    const response = await fetch(address, { signal: AbortSignal.timeout(4 * interval) });
    if (!response.ok) throw new Error(response.statusText);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    update(document.querySelector("main"), page.querySelector("main"));
    stale.hidden = true;
  } catch {
    stale.hidden = false;
  }
}

document.addEventListener("visibilitychange", refresh);

(function again() {
  setTimeout(() => refresh().then(again), interval);
})();
