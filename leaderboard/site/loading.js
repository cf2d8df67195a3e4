// The files in replays/. Each is loaded when a view first needs it.

const pieces = new Map();
const delivered = new Map();

/** Each file calls this. */
function arrived(name, packed) {
  delivered.set(name, packed);
}

async function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

async function fetchPiece(name) {
  const src = `replays/${name}.js`;
  const event = await new Promise((resolve) =>
    document.head.append(make("script", { src, onload: resolve, onerror: resolve })),
  );
  event.target.remove();
  if (event.type === "error") {
    throw new Error(`${src} did not arrive. The connection may be down, or this copy of the site may lack the file.`);
  }
  if (!window.DecompressionStream) throw new Error(`This browser is too old to unpack ${src}.`);
  try {
    return await unpack(delivered.get(name));
  } catch {
    throw new Error(`${src} is damaged. Publishing the leaderboard again makes it anew.`);
  } finally {
    delivered.delete(name);
  }
}

/** A piece that failed is forgotten, so that it can be tried again. */
function load(name) {
  if (!pieces.has(name)) {
    const piece = fetchPiece(name);
    piece.catch(() => pieces.delete(name));
    pieces.set(name, piece);
  }
  return pieces.get(name);
}

// What `facts_of` in replays.py says of a game, in its order.
const FACTS = ["task", "trial", "source", "target", "shortest", "outcome", "moves", "revisits", "tokens", "cost"];

/** The games of one row, over all its seeds. */
async function gamesOf(line, row) {
  const lists = await Promise.all(row.runs.map((run) => load(run.list)));
  return lists.flatMap((list, n) =>
    list.games.map((values) => {
      const facts = Object.fromEntries(FACTS.map((name, place) => [name, values[place]]));
      const [piece, index] = values.slice(-2);
      return { ...facts, line, row, seed: row.runs[n].seed, piece: list.pieces[piece], index };
    }),
  );
}

/** The games of some lines, on one split or on all. */
async function gamesOn(lines, column) {
  const rowsOf = (line) => line.rows.filter((row) => !column || row.column === column);
  return (await Promise.all(lines.flatMap((line) => rowsOf(line).map((row) => gamesOf(line, row))))).flat();
}

/** "seed 1, trial 0", where the row plays a task more than once. */
function repeatOf({ row, seed, trial }) {
  const hasTrials = row.runs.some((run) => run.trials > 1 || run.more_trials.length > 0);
  return [row.runs.length > 1 && `seed ${seed}`, hasTrials && `trial ${trial}`].filter(Boolean).join(", ");
}
