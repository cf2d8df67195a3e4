// Keeps the page of `harness view` up to date, and the reader in their place.

const REFRESH = 2000; // milliseconds; more where the server is slow

const lost = make("p.trouble", { id: "lost", role: "status", hidden: "" });
let version = document.querySelector("meta[name=version]").content;
let drawn = ""; // what the view was last built from
let isPressed = false;

/** Takes the first page and the data from a fresh copy of the site. */
function takeBoard(html) {
  const fresh = new DOMParser().parseFromString(html, "text/html");
  version = fresh.querySelector("meta[name=version]").content;
  Object.assign(DATA, JSON.parse(fresh.getElementById("data").textContent));
  home.replaceChildren(...fresh.getElementById("home").childNodes);
  readHome();
  dressHome();
  for (const name of pieces.keys()) if (name.includes("-list-")) pieces.delete(name);
}

/** The same element is found again by this, once its view has been built anew. */
function markOf(element) {
  const id = element.id || (element.localName === "summary" && element.parentElement.id);
  return `${element.localName} ${id || element.getAttribute("href") || element.textContent}`;
}

/** Notes the reader's place. The function that it returns puts them back there. */
function notePlace() {
  const all = (selector) => [...document.querySelectorAll(`main:not([hidden]) :is(${selector})`)];
  const again = (element, selector) => {
    const [mark, alike] = [markOf(element), (mark) => all(selector).filter((other) => markOf(other) === mark)];
    const number = alike(mark).indexOf(element);
    return () => alike(mark)[number];
  };
  const top = (element) => element.getBoundingClientRect().top;
  const [LANDMARK, CONTROL] = ["h2, h3, a[href], th, details[id]", "a, button, input, select, summary, h1"];
  const isInSight = (element) =>
    element.checkVisibility() && top(element) + element.offsetHeight > 0 && top(element) < innerHeight;
  const landmarks = scrollY ? all(LANDMARK).filter(isInSight) : [];
  const anchors = landmarks.slice(0, 5).map((each) => [again(each, LANDMARK), top(each)]);
  const opened = all("details[open]:not([id]) > summary").map((each) => again(each, "summary"));
  const frames = all(".table, pre").map((each) => ({ left: each.scrollLeft, top: each.scrollTop }));
  const scrolled = scrollY;
  const { activeElement: used } = document;
  const [usedAgain, caret] = [again(used, CONTROL), [used.selectionStart, used.selectionEnd]];
  return () => {
    for (const summary of opened) summary()?.parentElement.setAttribute("open", "");
    all(".table, pre").forEach((each, n) => each.scrollTo(frames[n] ?? {}));
    scrollTo(0, scrolled);
    if (usedAgain()?.localName === "h1") usedAgain().tabIndex = -1;
    usedAgain()?.focus({ preventScroll: true });
    if (caret[0] != null) usedAgain()?.setSelectionRange(...caret);
    const [anchor, before] = anchors.find(([anchor]) => anchor()) ?? [];
    if (anchor) scrollBy(0, top(anchor()) - before);
  };
}

/** Building a view again would end a click, a selection or a choice from a list. */
function isBusy() {
  const openList = CSS.supports("selector(:open)") ? "select:open" : "select:focus";
  const hasSelection = !getSelection().isCollapsed && document.activeElement.localName !== "input";
  return isPressed || hasSelection || Boolean(document.querySelector(openList)) || shownVisit !== visits;
}

/** What the view that is open depends on. A finished game never changes. */
function inputs(place) {
  const runs = state.runs.filter((run) => !home.hidden || run.id === place.run);
  return JSON.stringify([place.model && place.task ? "" : version, runs, state.problems]);
}

async function refresh() {
  state = await ask("live/state.json");
  const html = state.version !== version && (await ask("index.html"));
  if (isBusy()) return;
  const goBack = !home.hidden && notePlace();
  if (html) takeBoard(html);
  const [before, now] = [drawn, (drawn = inputs(here()))];
  if (html || before !== now) showRuns();
  if (before === now) return;
  if (home.hidden) return show({ inPlace: true, notePlace });
  if (html) setUpHome();
  goBack();
}

async function watch() {
  const began = performance.now();
  try {
    if (!document.hidden) await refresh();
    lost.hidden = true;
  } catch (error) {
    const cause = error instanceof TypeError ? "harness view does not answer." : error.message;
    [lost.textContent, lost.hidden] = [`This page is no longer up to date: ${cause}`, false];
  }
  setTimeout(watch, Math.max(REFRESH, 4 * (performance.now() - began)));
}

for (const name of ["pointerdown", "pointerup", "pointercancel", "contextmenu"]) {
  addEventListener(name, () => (isPressed = name === "pointerdown"), true);
}
addEventListener("hashchange", () => state && showRuns());
addEventListener("load", watch);
document.body.append(lost);
