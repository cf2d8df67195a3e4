// Shows the view that the address names, and keeps the reader's scroll position and focus.

// The first view that suits a place builds it, as a title, its parts, and maybe what to do once they are shown.
const VIEWS = [
  { suits: (place) => place.view === "versus", build: versusView },
  { suits: (place) => place.view === "tasks", build: tasksView },
  { suits: (place) => place.model && place.task, build: gameView },
  { suits: (place) => place.task, build: taskView },
  { suits: (place) => place.model, build: modelView },
];
const PATIENCE = 200; // milliseconds before a slow view says that it is loading

const view = document.getElementById("view");
const loading = document.getElementById("loading");
const SITE = document.title;
let visits = 0;
let shownVisit = 0;

function failure(error) {
  const title = error instanceof NotFound ? "Not found" : "Could not load";
  const again =
    !(error instanceof NotFound) && make("button.more", { id: "again", onclick: () => show() }, "Try again");
  return { title, parts: [crumbs(), make("h1", title), make("p.lede", error.message), again] };
}

/** Null for the first page. */
async function build(place) {
  try {
    return (await VIEWS.find(({ suits }) => suits(place))?.build(place)) ?? null;
  } catch (error) {
    return failure(error);
  }
}

// Those under a plot come and go, and would shift the others.
const linksIn = (main) => [...main.querySelectorAll("a[href]:not(.reading a)")];

/** It goes to the link that the reader left by, to what `at` names, to the control just used, or to the heading. */
function placeFocus(main, usedId) {
  const current = main.querySelector(`[aria-current] a, [id="${CSS.escape(here().at ?? "")}"] h2`);
  const used = usedId && main.querySelector(`#${CSS.escape(usedId)}`);
  const heading = main.querySelector("h1");
  for (const each of main.querySelectorAll("h1, h2")) each.tabIndex = -1;
  (linksIn(main)[history.state?.link] || current || used || heading).focus({ preventScroll: true });
  if (!history.state) current?.scrollIntoView({ block: current.matches("h2") ? "start" : "center" });
}

/** With `inPlace`, the same view is built again, and the page does not move. `notePlace` can keep more of it. */
async function show({ inPlace = false, notePlace } = {}) {
  const visit = ++visits;
  const timer = setTimeout(() => {
    if (visit === visits && !notePlace) loading.textContent = "Loading the games…";
  }, PATIENCE);
  const built = await build(here());
  clearTimeout(timer);
  if (visit !== visits) return; // The reader has moved on while this one loaded.
  shownVisit = visit;

  const goBack = notePlace?.();
  const [usedId, top] = [document.activeElement.id, inPlace ? scrollY : (history.state?.top ?? 0)];
  const main = built ? view : home;
  loading.textContent = "";
  view.replaceChildren(...[built?.parts].flat(Infinity).filter(Boolean));
  [home.hidden, view.hidden] = [Boolean(built), !built];
  if (!built) setUpHome();
  document.title = built ? `${built.title} · ${SITE}` : SITE;
  scrollTo(0, top);
  if (goBack) return goBack();
  if (inPlace) return document.getElementById(usedId)?.focus({ preventScroll: true });
  if (built || visit > 1 || here().at) placeFocus(main, usedId);
  built?.arrive?.();
}

// Views are built after the browser would restore the scroll position, so it is kept here.
function leave(event) {
  const [a, main] = [event.target.closest("a"), event.target.closest("main")];
  if (!a || !main) return;
  history.replaceState({ top: scrollY, link: linksIn(main).indexOf(a) }, "");
  if (a.href === location.href) {
    // The address will not change, so nothing else would show what it names.
    history.replaceState(null, "");
    show();
  }
}

history.scrollRestoration = "manual";
addEventListener("click", leave, true);
addEventListener("hashchange", () => show());
addEventListener("DOMContentLoaded", () => show());
home.hidden = VIEWS.some(({ suits }) => suits(here()));
