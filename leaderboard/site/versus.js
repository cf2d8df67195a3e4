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

const spellP = (p) => (p < 0.001 ? "p < 0.001" : `p = ${rounded(p, 3)}`);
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
  const mean = (side) => (items.length ? sum(items.map((item) => rateOf(item.pair[side]))) / items.length : null);
  const pending = rowA.pending + rowB.pending;
  const figures = {
    split: rowA.name,
    a: a.label,
    b: b.label,
    tasks: items.length,
    success_a: mean(0),
    success_b: mean(1),
    difference: mean(0) - mean(1),
    a_better: items.filter((item) => item.lead > 0).length,
    b_better: items.filter((item) => item.lead < 0).length,
    pending,
    p: pending ? null : pairedTest(items.map((item) => item.lead)),
  };
  return { row: rowA, figures, items: items.sort(shortestFirst) };
}

function verdict({ tasks, difference, pending, p }, a, b) {
  if (!tasks) return "They have not yet both finished a task.";
  const ahead = `${(difference > 0 ? a : b).name} is ${rounded(100 * Math.abs(difference), 1)} points ahead.`;
  const lead = Math.abs(difference) < 1e-9 ? "They are level." : ahead;
  if (pending) return `${lead} There is no test with ${counted(pending, "game")} pending, since wins end early.`;
  if (lead !== ahead) return lead;
  return `${lead} That ${p < ALPHA ? "is more than" : "could be"} chance (${spellP(p)}).`;
}

function contestTable(contests) {
  const rows = [
    ["Tasks that both played", (each) => count(each.tasks)],
    ["Success of A", (each) => percent(each.success_a)],
    ["Success of B", (each) => percent(each.success_b)],
    ["Tasks where A did better", (each) => count(each.a_better)],
    ["Tasks where B did better", (each) => count(each.b_better)],
  ];
  return figureTable(
    contests.map(({ row }) => row.heading),
    rows,
    contests.map(({ figures }) => figures),
  );
}

function contestList(board, items) {
  const result = (games) =>
    games.length === 1
      ? make("a", { href: gameLink(games[0]) }, ending(games[0].outcome))
      : `${count(games.filter(isWon).length)} of ${count(games.length)} won`;
  const side = (title, n) => ({
    key: title.toLowerCase(),
    title,
    value: (item) => rateOf(item.pair[n]),
    show: (item) => result(item.pair[n]),
  });
  const task = (item) => make("a", { href: taskLink(board, item.row.column, item.task) }, item.task);
  return {
    noun: "task",
    items,
    columns: [
      { key: "task", title: "Task", isText: true, value: (item) => item.task, show: task },
      side("A", 0),
      side("B", 1),
      RACE,
      SHORTEST,
    ],
    filters: {
      split: [...new Set(items.map((item) => item.row))].map((row) => [
        row.column,
        row.heading,
        (item) => item.row === row,
      ]),
      result: [
        ["a", "A did better", (item) => item.lead > 0],
        ["b", "B did better", (item) => item.lead < 0],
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
const versusLink = (line) => link({ view: "versus", a: sideOf(line) });

function lineAt(side = "") {
  const [board, id] = side.split(".");
  return lineOf(groupOf(board), id);
}

function chooser(key, chosen) {
  const option = (line) =>
    make(
      "option",
      { value: sideOf(line) },
      line === chosen && { selected: "" },
      line.name,
      line.partial && " (partial)",
    );
  const onchange = (event) => {
    remember({ [key]: event.target.value });
    show({ inPlace: true });
  };
  const options = DATA.groups.map((group) => make("optgroup", { label: group.title }, group.lines.map(option)));
  return make("label", make("b", key.toUpperCase()), make("select", { id: `side-${key}`, onchange }, options));
}

/** A side that the address leaves out is the best on the split that it names. */
function sidesOf(place) {
  const asked = place.a && lineAt(place.a);
  const group = groupOf(asked ? asked.board : place.board);
  const row = (line) => rowOf(line, place.split ?? group.opening);
  // Ranked rows come first, then partial ones, those that see the graph, and those with no finished game.
  const tier = (line) => (line.player.sees_graph ? 0 : line.partial ? 2 : 4);
  const merit = (line) => (row(line)?.episodes ? tier(line) + row(line).success_bounds[0] : null);
  const lines = [...group.lines].sort(ordering(merit, "descending"));
  const a = asked || lines[0];
  return [a, place.b ? lineAt(place.b) : (lines.find((line) => line.label !== a.label) ?? a)];
}

async function versusView(place) {
  const [a, b] = sidesOf(place);
  const title = `${a.name} against ${b.name}`;
  // The address names both, so that it shows the same two when others have come to lead.
  const arrive = () => remember({ board: null, a: sideOf(a), b: sideOf(b) });
  const top = [
    crumbs(make("span", groupOf(a.board).title)),
    make("h1", "Head to head"),
    make("div.sides", chooser("a", a), chooser("b", b)),
  ];
  const shared = a === b ? [] : sharedRows(a, b);
  if (shared.length === 0) {
    return {
      title,
      arrive,
      parts: [
        top,
        make(
          "p.lede",
          a === b
            ? "Choose two different players."
            : "These two were given no split in common, so there are no tasks to pair.",
        ),
      ],
    };
  }

  const contests = await Promise.all(shared.map((rows) => contest(a, b, rows)));
  const figures = contests.map((each) => each.figures);
  const [rulesA, rulesB] = [a, b].map((line) => groupOf(line.board).rules);
  const cautions = [
    rulesA !== rulesB && `Their rules differ. A: ${rulesA}. B: ${rulesB}.`,
    ...[a, b].map((line) => line.player.sees_graph && `${line.name} sees the graph, so this is no fair race.`),
  ];
  return {
    title,
    arrive,
    parts: [
      top,
      make(
        "dl.leads",
        figures.map((each) => [make("dt", each.split), make("dd", verdict(each, a, b))]),
      ),
      cautions.filter(Boolean).map((text) => make("p.note.warn", text)),
      contestTable(contests),
      make(
        "p.note",
        "The test is paired by task, and is for these two alone. The ranks on the leaderboard allow for every pair, so they ask for more. ",
        download("head-to-head", "Save these figures as CSV", () => figures),
      ),
      make("h2", "Task by task"),
      listing(
        contestList(
          a.board,
          contests.flatMap((each) => each.items),
        ),
      ),
    ],
  };
}
