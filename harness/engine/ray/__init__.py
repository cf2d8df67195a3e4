"""`--ray`: spread a run's episodes over a Ray cluster. Workers write nothing and share no disk.

An episode of a model sends all its calls to one worker, which keeps its cached prefix useful. The journal
and the cap stay with the driver, so they hold just as in one process. Other players play whole episodes
on the workers.
"""
