"""One run: the loop that classification and detection share."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path

from ..cache import digest
from ..config.identity import identity
from ..data import open_data
from ..data.feeds import ImageFeed
from ..data.normalisation import fixed_statistics
from ..declarations.setting import Settings
from ..metrics import SCORES
from ..models import model_of
from ..plugins.usercode import UserCode
from .checkpoints import Checkpoint, Numbers, save
from .learner import Learner
from .tasks import open_task


def train(
    settings: Settings,
    *,
    seed: int,
    split: str,
    code: UserCode,
    checkpoint: Path | None = None,
    weights_file: Path | None = None,
    measure: Callable[[Learner], Numbers] | None = None,
) -> Iterator[Numbers]:
    """Yield the metrics once per epoch, scored on `split`: "validation" or "test".

    A resumed run yields its stored epochs first. A diverged one ends with a metric of NaN.
    `measure` adds to the last epoch's, unless it has diverged.
    """
    metric = SCORES[model_of(settings).task]
    task = open_task(settings, open_data(settings, code), split)
    learner = Learner(settings, task, seed, code)
    saver, records = None, []
    if checkpoint:
        owner = digest([identity(settings, code, split), seed, split])
        saver = Checkpoint(checkpoint, owner, learner.parts(), settings["checkpoint_seconds"])
        records = saver.restore()
    yield from map(dict, records)

    for epoch in range(len(records) + 1, settings["epochs"] + 1):
        loss = learner.train_epoch(epoch)
        scores = learner.score(task.feed.scoring()) if math.isfinite(loss) else task.diverged
        records.append(scores | {"train_loss": loss})
        diverged, last = math.isnan(scores[metric]), epoch == settings["epochs"]
        if measure and last and not diverged:
            records[-1] |= measure(learner)
        if weights_file and last and not diverged:
            _keep_weights(learner, weights_file)
        if saver and (last or diverged):  # now, as a caller need not ask for more than it expects
            saver.remove()
        elif saver:
            saver.save_if_due(records)
        yield dict(records[-1])
        if diverged:
            return


def _keep_weights(learner: Learner, path: Path) -> None:
    state = {key: value.cpu().contiguous() for key, value in learner.model.state_dict().items()}
    feed = learner.task.feed
    used = feed.statistics if isinstance(feed, ImageFeed) else fixed_statistics(learner.settings)
    save(state, path, used)
