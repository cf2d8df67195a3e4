// Two rows head to head, on the tasks that both have played.

const ALPHA = 0.05;

/** `_chance_of_less` of statistics.py: the chance that the first of two runners ends its legs first. */
function chanceOfLess(first, second) {
  // By the legs that the first runner has ended: the chance of that, as the second sets out on its next leg.
  const chances = new Float64Array(first.length + 1);
  chances[0] = 1;
  for (const theirs of second) {
    first.forEach((own, ended) => {
      const advancing = (chances[ended] * theirs) / (own + theirs);
      chances[ended] -= advancing;
      chances[ended + 1] += advancing;
    });
  }
  return chances[first.length];
}

/** `paired_test` of statistics.py: the two-sided p of Gaffke's test, from the difference on each task. */
function pairedTest(differences) {
  const ahead = differences.filter((each) => each > 0);
  const behind = differences.filter((each) => each < 0).map(Math.abs);
  return Math.min(1, 2 * Math.min(chanceOfLess(ahead, [...behind, 1]), chanceOfLess(behind, [...ahead, 1])));
}

const spellP = (p) => (p < 0.001 ? "<0.001" : rounded(p, 3));
const rateOf = (games) => games.filter(isWon).length / games.length;

/** The pairs of rows that were given the same tasks, which they may have played under other rules. */
function sharedRows(a, b) {
  const tasksOf = (line, row) => splitOf(groupOf(line.board), row.column).tasks;
  return a.rows
    .map((row) => [row, b.rows.find((other) => tasksOf(b, other) === tasksOf(a, row))])
    .filter(([, other]) => other);
}

async function contest(a, b, [rowA, rowB]) {
  const byTask = async (line, row) => grouped(await gamesOf(line, row), (game) => game.task);
  const [ofA, ofB] = await Promise.all([byTask(a, rowA), byTask(b, rowB)]);
  const items = [...ofA]
    .filter(([task]) => ofB.has(task))
    .map(([task, games]) => {
      const { source, target, shortest } = games[0];
      const pair = [games, ofB.get(task)];
      return { row: rowA, task, source, target, shortest, pair, lead: rateOf(pair[0]) - rateOf(pair[1]) };
    });
  const mean = (side) => sum(items.map((item) => rateOf(item.pair[side]))) / items.length;
  const pending = rowA.pending + rowB.pending;
  const results = {
    success_a: mean(0),
    success_b: mean(1),
    difference: mean(0) - mean(1),
    a_better: items.filter((item) => item.lead > 0).length,
    b_better: items.filter((item) => item.lead < 0).length,
    p: pairedTest(items.map((item) => item.lead)),
  };
  // Wins end early, so the games that are finished would flatter a player with pending ones.
  if (pending) for (const name in results) results[name] = null;
  const figures = { split: rowA.name, a: a.label, b: b.label, tasks: items.length, ...results, pending };
  return { row: rowA, figures, items: items.sort(shortestFirst) };
}

function verdict({ difference, pending, p }, a, b) {
  if (pending) return `It is too early to say, with ${counted(pending, "game")} pending.`;
  if (Math.abs(difference) < 1e-9) return "They are level.";
  const lead = `${(difference > 0 ? a : b).name} is ${rounded(100 * Math.abs(difference), 1)} points ahead.`;
  return `${lead} That ${p < ALPHA ? "is more than" : "could be"} chance.`;
}

function contestTable(figures, a, b) {
  const row = (name, field, spell) => [name, (each) => (each[field] == null ? "–" : spell(each[field]))];
  const rows = [
    row("Tasks that both played", "tasks", count),
    row(`Success of ${a.name}`, "success_a", percent),
    row(`Success of ${b.name}`, "success_b", percent),
    row(`Tasks where ${a.name} did better`, "a_better", count),
    row(`Tasks where ${b.name} did better`, "b_better", count),
    row("p of the paired test", "p", spellP),
  ];
  const headings = figures.map((each) => each.split);
  return figureTable(headings, rows, figures);
}

function contestList(a, b, contests) {
  const result = (games) =>
    games.length === 1
      ? make("a", { href: gameLink(games[0]) }, ending(games[0].outcome))
      : `${count(games.filter(isWon).length)} of ${count(games.length)} won`;
  const side = (key, line, n) => ({
    key,
    title: line.name,
    value: (item) => rateOf(item.pair[n]),
    show: (item) => result(item.pair[n]),
  });
  const linkOf = (item) => taskLink(a.board, item.row.column, item.task);
  return {
    noun: "task",
    items: contests.flatMap((each) => each.items),
    columns: [taskColumn(linkOf), side("a", a, 0), side("b", b, 1), RACE, SHORTEST],
    filters: {
      split: contests.map(({ row }) => [row.column, row.heading, (item) => item.row === row]),
      result: [
        ["a", `won by ${a.name}`, (item) => item.lead > 0],
        ["b", `won by ${b.name}`, (item) => item.lead < 0],
        ["level", "level", (item) => item.lead === 0],
      ],
    },
    key: (item) => `${item.row.column}/${item.task}`,
    record: ({ row, pair, lead, ...facts }) => ({
      split: row.name,
      ...facts,
      success_a: rateOf(pair[0]),
      success_b: rateOf(pair[1]),
    }),
  };
}

// In the address, a side is its board and its line.
const sideOf = (line) => `${line.board}.${line.id}`;
const versusLink = (line, split) => link({ view: "versus", a: sideOf(line), split });

function lineAt(side = "") {
  const [board, id] = side.split(".");
  return lineOf(groupOf(board), id);
}

function chooser(key, chosen, label) {
  const name = (line) => `${line.name}${line.partial ? " (partial)" : ""}`;
  const option = (line) => make("option", { value: sideOf(line) }, line === chosen && { selected: "" }, name(line));
  const onchange = (event) => {
    remember({ [key]: event.target.value });
    show({ inPlace: true });
  };
  const options = DATA.groups.map((group) => make("optgroup", { label: group.title }, group.lines.map(option)));
  return make("select", { id: `side-${key}`, "aria-label": label, onchange }, options);
}

/** A side that the address leaves out is the best ranked on the split that it names. */
function sidesOf(place) {
  const asked = place.a && lineAt(place.a);
  const group = groupOf(asked ? asked.board : place.board);
  const merit = ({ row }) => (row.rank ? row.success_rate : null);
  const rows = rowsOn(group, place.split ?? group.opening).sort(ordering(merit, "descending"));
  const lines = [...rows.map(({ line }) => line), ...group.lines];
  const a = asked || lines[0];
  return [a, place.b ? lineAt(place.b) : (lines.find((line) => line.label !== a.label) ?? a)];
}

async function versusView(place) {
  const [a, b] = sidesOf(place);
  const title = `${a.name} against ${b.name}`;
  // The address names both, so that it shows the same two when others have come to lead.
  const arrive = () => remember({ board: null, a: sideOf(a), b: sideOf(b) });
  const top = [
    crumbs(groupOf(a.board).title),
    make("h1", "Head to head"),
    make("div.sides", chooser("a", a, "One player"), "against", chooser("b", b, "The other player")),
  ];
  const shared = a === b ? [] : sharedRows(a, b);
  if (shared.length === 0) {
    const why = a === b ? "Choose two different players." : "These two were given no split in common.";
    return { title, arrive, parts: [top, make("p.lede", why)] };
  }

  const contests = await Promise.all(shared.map((rows) => contest(a, b, rows)));
  const figures = contests.map((each) => each.figures);
  const [rulesA, rulesB] = [a, b].map((line) => groupOf(line.board).rules);
  const cautions = [
    rulesA !== rulesB && `Their rules differ. ${a.name}: ${rulesA}. ${b.name}: ${rulesB}.`,
    ...[a, b].map((line) => line.player.sees_graph && `${line.name} sees the graph, so this is no fair race.`),
  ];
  const test = "The test is for these two alone. The ranks allow for every pair of players, so they ask for more. ";
  const save = download("head-to-head", "Save these figures as CSV", () => figures);
  return {
    title,
    arrive,
    parts: [
      top,
      definitions("facts.verdicts", Object.fromEntries(figures.map((each) => [each.split, verdict(each, a, b)]))),
      cautions.filter(Boolean).map((text) => make("p.note.warn", text)),
      make("details.key", make("summary", "The figures"), contestTable(figures, a, b), make("p.note", test, save)),
      listing(contestList(a, b, contests)),
    ],
  };
}
