"""When a run must stop, and whether a model's failures to answer are its own."""

import asyncio
import math
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from harness.providers.failures import FatalError, ProviderError
from harness.records import Reply

GIVE_UPS = 3  # calls in a row that ran out of retries: the server is down
BAD_START = 12  # replies without one valid answer: a setting is wrong
LEAST_STREAK = 4  # replies in a row that name no option, before the server is doubted
FALSE_ALARM = 0.001  # the chance that a working model fails every control question
MOST_CONTROLS = 30
ADVICE = {
    "cut_off": "were all cut off. Raise -o max_tokens, or lower -o effort",
    "refused": "were all refusals. Try another --prompt",
    "blocked": "were all blocked. Try another --prompt",
    "invalid": "named no option. Try another --answer, another --prompt, or -o constrain=false",
}


class Guard:
    """Watches one run's replies and failures, and holds the reason for which it has stopped."""

    def __init__(self) -> None:
        self.stop: ProviderError | None = None
        """Why no more calls are made."""
        self.problems: Counter[str] = Counter()
        """Why items were left pending."""
        self.doubts_replies = False
        """The last replies may be the server's doing, so they must decide nothing."""
        self.served: set[str] = set()
        """The model that the server has named. A run of an earlier release may have several."""
        self._refusals: list[ProviderError] = []
        self._answered = self._missed = self._give_ups = 0
        self._streak = 0
        self._bad_start: Counter[str] = Counter()
        self._stopped = asyncio.Event()

    def halt(self, reason: ProviderError) -> None:
        """Start no more calls. Those in flight are paid for, so they may land."""
        self.stop = self.stop or reason
        self._stopped.set()

    async def sleep(self, seconds: float) -> None:
        """Sleep, but wake when the run stops."""
        if seconds > 0:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopped.wait(), seconds)

    def got_reply(self) -> None:
        self._give_ups = 0

    def ran_out_of_retries(self, error: ProviderError) -> None:
        self.problems[f"A call ran out of retries ({error})."] += 1
        self._give_ups += 1
        if self._give_ups >= GIVE_UPS:
            self.halt(FatalError(f"The provider keeps failing ({error}). Try again later."))

    def refused(self, error: ProviderError) -> None:
        """Note an error that one item's prompt got from a server that answers the control question."""
        said = re.search(r"HTTP \d+.*(?=\))", str(error))
        self.problems[
            f"The server refuses its prompt, but answers others ({said[0] if said else error})."
        ] += 1
        self._refusals.append(error)
        if len(self._refusals) >= BAD_START:
            self.check_refusals()

    def check_refusals(self) -> None:
        """Stop the run if all its items were refused, since that comes of a wrong setting."""
        if self._refusals and not (self._answered or self._bad_start):
            self.halt(self._refusals[0])

    def add_served(self, replies: Iterable[Reply]) -> None:
        self.served.update(reply.served for reply in replies if reply.served)

    def check_served(self, reply: Reply) -> None:
        """A run is one model. Stop it, and raise, if the reply is another's."""
        if reply.served and self.served and reply.served not in self.served:
            old = min(self.served)
            error = FatalError(
                f"The server now answers with {reply.served}, and this run was played by {old}. Go on when "
                f"it serves {old} again, or start a new run with -o revision=NAME.",
                reply=reply,
            )
            self.halt(error)
            raise error
        self.add_served([reply])

    def add_earlier(self, replies: Iterable[Reply]) -> None:
        """Count stored replies, which show how often this model fails to answer."""
        for reply in replies:
            if reply.constraint and reply.status != "fault":
                self._answered += reply.status == "ok"
                self._missed += reply.status != "ok"

    def note_reply(self, reply: Reply, is_new: bool) -> None:
        """Note a reply that was to name an option. One from the journal says nothing of the server as it is now."""
        if not is_new:
            self.add_earlier([reply])
        elif reply.status == "ok":
            self._answered += 1
            self.server_works()
        else:
            self._streak += 1
        if not self._answered:
            self._bad_start[reply.status if reply.status in ADVICE else "invalid"] += 1
            if is_new and self._bad_start.total() >= BAD_START:
                self.distrust()

    def server_works(self) -> None:
        self._missed, self._streak = self._missed + self._streak, 0

    @property
    def may_score(self) -> bool:
        """Whether losses count. Until the model has named one option, they may come of a wrong setting."""
        return bool(self._answered or not self._bad_start)

    @property
    def control_tries(self) -> int:
        """How many failures in a row this model would hardly ever make, going by its replies so far."""
        rate = (self._missed + 0.5) / (self._missed + self._answered + 5)
        return min(math.ceil(math.log(FALSE_ALARM, rate)), MOST_CONTROLS)

    @property
    def suspects_server(self) -> bool:
        return self._streak >= LEAST_STREAK and self._streak >= self.control_tries

    def distrust(self) -> None:
        """Stop the run, since its last replies can't be taken for the model's own."""
        self.doubts_replies = True
        if self.may_score:
            cause = (
                "The model has stopped answering, even a control question. Check the server, and try again."
            )
        else:
            cause = (
                f"The first {self._bad_start.total()} replies {ADVICE[self._bad_start.most_common(1)[0][0]]}."
            )
        self.halt(FatalError(cause))
