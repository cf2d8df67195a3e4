from harness import Player, Turn


class Planner(Player):
    async def choose(self, turn: Turn) -> str | None:
        if "plan" not in turn.memory:
            turn.memory["plan"] = await turn.ask(f"Plan a route by links from {turn.page} to {turn.target}.")
        links = [title for title in turn.links if title not in turn.visited] or turn.links
        listing = "\n".join(f"- {title}" for title in links)
        prompt = f"Target: {turn.target}\nYour plan: {turn.memory['plan']}\n\n{listing}\n\nPick a link."
        return await turn.pick(prompt, links)
