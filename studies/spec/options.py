"""The keys of a study file that say how to run it, as opposed to what to train."""

import difflib
import re
from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ...trainers.config.settings import SETTINGS
from ...trainers.declarations.accepted import as_number
from ...trainers.errors import InputError
from ...trainers.kinds import BuiltIn, Command, Function, Trainer, command
from ...trainers.plugins.usercode import CALLABLE
from .document import FileEntry

MAX_RUNS = 200_000
SAMPLERS = ("auto", "grid", "random", "qmc", "tpe", "gp")
PRUNERS = ("median", "percentile", "halving")
STRUCTURE = ("base", "across", "arms", "search")
_HIGHER_IS_BETTER = (
    "acc|accuracy|top|auc|auroc|auprc|ap|map|iou|miou|dice|precision|recall|bleu|rouge|psnr|ssim"
    "|ndcg|mrr|reward"
)
_QUALIFIERS = "val|valid|validation|dev|eval|test|mean|avg|macro|micro|weighted|balanced|roc|score"


def _word(value: object) -> object:
    if not isinstance(value, str) or ":" in value:
        return value
    return None if value.lower() == "none" else re.sub("mise$", "mize", value.lower())


Word = BeforeValidator(_word)
Count = Annotated[int, BeforeValidator(as_number), Field(ge=1, le=MAX_RUNS)]
Amount = Annotated[float, BeforeValidator(as_number)]
Paths = Annotated[tuple[str, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
_COUNT = f"a whole number from 1 to {MAX_RUNS:,}"


class Options(BaseModel):
    """Each description says what is accepted."""

    model_config = ConfigDict(frozen=True)

    name: str = Field(pattern=r"^\P{Cc}{1,100}$", description="one line of 1 to 100 characters")
    trainer: str | None = Field(None, pattern=f"^{CALLABLE}$", description="module:callable")
    command: str | None = Field(None, description="a command line, as text")
    metric: str | dict[Literal["validation", "test"], str] | None = Field(
        None, description="the name of a number, or {validation: NAME, test: NAME}"
    )
    inputs: Paths = Field((), description="a list of files and folders")
    ignore: Paths = Field((), description="a list of files, folders and patterns such as *.log")
    folder: str | None = Field(None, description="the path of a folder")
    direction: Annotated[Literal["maximize", "minimize"], Word] = Field(
        "maximize", description="maximize or minimize"
    )
    sampler: Annotated[str, Word] = Field(
        "auto",
        pattern=f"^({'|'.join(SAMPLERS)}|{CALLABLE})$",
        description=f"{', '.join(SAMPLERS)} or module:factory",
    )
    budget: Count = Field(25, description=_COUNT)
    search_seeds: Count = Field(1, description=_COUNT)
    seeds: Count = Field(5, description=_COUNT)
    pruner: Annotated[str | None, Word] = Field(
        None,
        pattern=f"^({'|'.join(PRUNERS)}|{CALLABLE})$",
        description=f"none, {', '.join(PRUNERS)} or module:factory",
    )
    prune_after: Count | None = Field(None, description="a number of epochs, at least 1")
    keep_weights: bool = Field(False, description="true or false")
    cpus_per_run: Amount | None = Field(None, ge=0.01, description="a number, at least 0.01")
    gpus_per_run: Amount | None = Field(None, ge=0, description="0, a fraction or a whole number")
    hang_seconds: Amount = Field(600, ge=1, description="a number of seconds, at least 1")
    time_limit: Amount | None = Field(None, ge=1, description="a number of seconds, at least 1")

    def make_trainer(self) -> Trainer:
        if self.command:
            return Command(self.command, self.metric_label, self.metric_names)
        if self.trainer:
            return Function(self.trainer, self.metric_label, self.metric_names)
        return BuiltIn()

    @property
    def metric_names(self) -> dict[str, str]:
        """By split, if the program has a name for each."""
        return {str(k): v for k, v in self.metric.items()} if isinstance(self.metric, dict) else {}

    @property
    def metric_label(self) -> str:
        """The program's metric as tables name it: of val_acc and test_acc, acc."""
        if not isinstance(self.metric, dict):
            return self.metric or "accuracy"
        bare = re.sub(r"(?i)^test(ing)?[\W_]*|[\W_]test$", "", self.metric["test"])
        return bare or "score"


KEYS = (*STRUCTURE, *Options.model_fields)


def read_options(entries: Mapping[str, FileEntry], default_name: str) -> Options:
    given = {"name": default_name}
    for key, entry in entries.items():
        if key not in KEYS:
            raise entry.error(key, _unknown(key))
        if key not in STRUCTURE:
            is_text = key in ("name", "metric") and not isinstance(entry.content, dict | list)
            given[key] = entry.text if is_text else entry.value
    try:
        options = Options.model_validate(given)
    except ValidationError as error:
        key = str(error.errors()[0]["loc"][0])
        entry = entries.get(key, entries["arms"])
        accepted = Options.model_fields[key].description
        raise entry.error(key, f"got {given[key]!r}; accepted: {accepted}") from None
    _check_program(options, entries)
    _check_together(options, entries)
    return options


def _unknown(key: str) -> str:
    if key in SETTINGS:
        return "is a setting: put it under base, across or an arm"
    close = "".join(f" (did you mean {k}?)" for k in difflib.get_close_matches(key, KEYS, 1))
    return f"is not a study key{close}; accepted: {', '.join(KEYS)}"


def _check_program(options: Options, entries: Mapping[str, FileEntry]) -> None:
    if isinstance(options.metric, dict) and len(set(options.metric.values())) != 2:
        raise entries["metric"].error(
            "metric", "needs two different names, for validation and test"
        )
    if options.command is None:
        return
    with entries["command"].blamed("command"):
        command.check(options.command)
        taken = command.places(options.command)
        if options.trainer:
            raise InputError("takes the place of `trainer`; keep one of the two")
        if "seed" not in taken and max(options.seeds, options.search_seeds) > 1:
            raise InputError("never receives {seed}, so its seeds would be one run; add it")
        if "split" not in taken and not options.metric_names:
            raise InputError(
                "nothing tells its validation score from its test score: pass it {split}, or "
                "name both, as in `metric: {validation: val_acc, test: test_acc}`"
            )


def _is_plainly_maximized(metric: str) -> bool:
    """Every word must be known: `top1_error` and `accuracy_drop` are minimized."""
    name = re.sub(
        r"(?<![a-z])f(\d|[-_ ]?(score|measure))", "dice", metric.lower()
    )  # unlike a bare f
    words = [w for w in re.findall(r"[^\W\d_]+", name) if not re.fullmatch(_QUALIFIERS, w)]
    is_known = bool(words) and all(re.fullmatch(_HIGHER_IS_BETTER, word) for word in words)
    return is_known and not re.match(r"[\d\s]*[-−]", metric)


def _check_together(options: Options, entries: Mapping[str, FileEntry]) -> None:
    gpus = options.gpus_per_run or 0
    unguided = "direction" not in entries and not _is_plainly_maximized(options.metric_label)
    ours = not (options.trainer or options.command)
    rules = [
        ("metric", ours, "needs a `trainer` or a `command`; ours is scored by accuracy or mAP"),
        ("direction", ours and options.direction == "minimize", "accuracy and mAP are maximized"),
        (
            "metric",
            unguided,
            "say which way is better: add `direction: minimize` or `direction: maximize`",
        ),
        ("keep_weights", options.keep_weights and not ours, "your own trainer saves its weights"),
        ("gpus_per_run", gpus > 1 and ours, "our trainer uses one GPU; accepted: 0 to 1"),
        ("gpus_per_run", gpus > 1 and gpus % 1, "above 1 it must be a whole number"),
        ("gpus_per_run", 0 < gpus < 0.01, "the smallest share is 0.01"),
        (
            "pruner",
            options.pruner and options.search_seeds > 1,
            "needs `search_seeds: 1`, or a setting's seeds would prune each other",
        ),
        ("prune_after", options.prune_after and not options.pruner, "needs a `pruner`"),
        (
            "search_seeds",
            options.search_seeds > options.budget
            and (options.sampler != "grid" or "budget" in entries),
            f"is more than the budget of {options.budget} runs",
        ),
    ]
    for key, broken, message in rules:
        if broken and key in entries:
            raise entries[key].error(key, message)
