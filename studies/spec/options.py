"""The keys of a study file that say how to run it, as opposed to what to train."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
)

from ...trainers.config.settings import SETTINGS
from ...trainers.declarations.accepted import as_number
from ...trainers.errors import InputError
from ...trainers.kinds import BuiltIn, Command, Function, Trainer, command
from ...trainers.plugins.usercode import CALLABLE
from ..records.seeds import Seeds
from .designs import DESIGNS
from .document import Entries

MAX_RUNS = 200_000
SAMPLERS = ("auto", "grid", "random", "qmc", "tpe", "gp")
PRUNERS = ("median", "percentile", "halving")
STRUCTURE = ("base", "across", "where", "arms", "components", "search")
_HIGHER_IS_BETTER = (
    "acc|accuracy|top|auc|auroc|auprc|ap|map|iou|miou|dice|precision|recall|bleu|rouge|psnr|ssim"
    "|ndcg|mrr|reward"
)
_QUALIFIERS = "val|valid|validation|dev|eval|test|mean|avg|macro|micro|weighted|balanced|roc|score"


def _word(value: object) -> object:
    if not isinstance(value, str) or ":" in value:
        return value
    return None if value.lower() == "none" else re.sub("mise$", "mize", value.lower())


def _hyphenated(value: object) -> object:
    return re.sub("[ _]", "-", value.lower()) if isinstance(value, str) else value


Word = BeforeValidator(_word)
Whole = Annotated[int, BeforeValidator(as_number), Field(ge=1, le=MAX_RUNS)]
Count = Annotated[Whole, Field(description=f"a whole number from 1 to {MAX_RUNS:,}")]
Amount = Annotated[float, BeforeValidator(as_number)]
Listed = BeforeValidator(lambda v: [v] if isinstance(v, str) else v)
Paths = Annotated[tuple[str, ...], Listed]
Distinct = AfterValidator(lambda names: tuple(dict.fromkeys(names)))
Measures = Annotated[tuple[Literal["corruptions", "frequencies"], ...], Listed, Distinct]


def _seeds(value: object) -> Seeds:
    is_range = isinstance(value, dict) and value.keys() == {"low", "high"}
    ends = (value["low"], value["high"]) if isinstance(value, dict) and is_range else (value, value)
    low, high = map(TypeAdapter(Whole).validate_python, ends)
    if low > high or 1 == low < high:
        raise ValueError
    return Seeds(low, high)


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
    design: Annotated[str, BeforeValidator(_hyphenated)] = Field(
        DESIGNS[0], pattern=f"^({'|'.join(DESIGNS)})$", description=", ".join(DESIGNS)
    )
    sampler: Annotated[str, Word] = Field(
        "auto",
        pattern=f"^({'|'.join(SAMPLERS)}|{CALLABLE})$",
        description=f"{', '.join(SAMPLERS)} or module:factory",
    )
    budget: Count = 25
    search_seeds: Count = 1
    seeds: Annotated[Seeds, BeforeValidator(_seeds)] = Field(
        Seeds(5, 5),
        description=f"a whole number from 1 to {MAX_RUNS:,}, or a range such as "
        "{low: 5, high: 30} that starts at 2 or more",
    )
    margin: Amount | None = Field(None, gt=0, description="a number above 0, in the metric's units")
    pruner: Annotated[str | None, Word] = Field(
        None,
        pattern=f"^({'|'.join(PRUNERS)}|{CALLABLE})$",
        description=f"none, {', '.join(PRUNERS)} or module:factory",
    )
    prune_after: Whole | None = Field(None, description="a number of epochs, at least 1")
    keep_weights: bool = Field(False, description="true or false")
    measure: Measures = Field((), description="corruptions, frequencies, or a list of them")
    cpus_per_run: Amount | None = Field(None, ge=0.01, description="a number, at least 0.01")
    gpus_per_run: Amount | None = Field(None, ge=0, description="0, a fraction or a whole number")
    hang_seconds: Amount = Field(600, ge=1, description="a number of seconds, at least 1")
    time_limit: Amount | None = Field(None, ge=1, description="a number of seconds, at least 1")

    def make_trainer(self) -> Trainer:
        if self.command:
            return Command(self.command, self.metric_label, self.metric_names)
        if self.trainer:
            return Function(self.trainer, self.metric_label, self.metric_names)
        return BuiltIn(metric_label=self.metric_label)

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


def rows_key(entries: Entries) -> str:
    """The key that makes the study's rows."""
    return "components" if "components" in entries else "arms"


def read_options(entries: Entries, default_name: str) -> Options:
    given = {"name": default_name}
    for key, entry in entries.items():
        if key not in KEYS and key in SETTINGS:
            raise entry.error(key, "is a setting: put it under base, across or an arm")
        if key not in KEYS:
            close = "".join(f" (did you mean {k}?)" for k in get_close_matches(key, KEYS, 1))
            raise entry.error(key, f"is not a study key{close}; accepted: {', '.join(KEYS)}")
        if key not in STRUCTURE:
            is_text = key in ("name", "metric") and not isinstance(entry.content, dict | list)
            given[key] = entry.text if is_text else entry.value
    if given.get("metric") == "loss" and not (given.get("trainer") or given.get("command")):
        given.setdefault("direction", "minimize")
    try:
        options = Options.model_validate(given)
    except ValidationError as error:
        key = str(error.errors()[0]["loc"][0])
        entry = entries.get(key, entries["arms"])
        accepted = Options.model_fields[key].description
        raise entry.error(key, f"got {given[key]!r}; accepted: {accepted}") from None
    for key, message in _conflicts(options, entries):
        if key in entries:
            raise entries[key].error(key, message)
    return options


def _conflicts(options: Options, entries: Entries) -> Iterator[tuple[str, str]]:
    """Each key that is at fault if it was written, with the reason."""
    if "components" not in entries:
        yield "design", "needs `components`, in place of `arms`"
    if isinstance(options.metric, dict) and len(set(options.metric.values())) != 2:
        yield "metric", "needs two different names, for validation and test"
    if options.command is not None:
        with entries["command"].blamed("command"):
            _check_command(options.command, options)
    gpus, is_ours = options.gpus_per_run or 0, not (options.trainer or options.command)
    by_loss = is_ours and options.metric == "loss"
    if is_ours and not by_loss:
        yield "metric", "needs a `trainer` or a `command`; ours has accuracy, mAP or `metric: loss`"
    if is_ours and by_loss != (options.direction == "minimize"):
        yield "direction", "the loss is minimized" if by_loss else "accuracy and mAP are maximized"
    if options.measure and not is_ours:
        yield "measure", "needs our trainer, which has the model; yours can report its own numbers"
    if not (is_ours or "direction" in entries) and not _is_plainly_maximized(options.metric_label):
        choices = "`direction: minimize` or `direction: maximize`"
        yield "metric", f"say which way is better: add {choices}"
    if options.keep_weights and not is_ours:
        yield "keep_weights", "your own trainer saves its weights"
    if gpus > 1 and is_ours:
        yield "gpus_per_run", "our trainer uses one GPU; accepted: 0 to 1"
    if gpus > 1 and gpus % 1:
        yield "gpus_per_run", "above 1 it must be a whole number"
    if 0 < gpus < 0.01:
        yield "gpus_per_run", "the smallest share is 0.01"
    if options.pruner and options.search_seeds > 1:
        yield "pruner", "needs `search_seeds: 1`, or a setting's seeds would prune each other"
    if options.prune_after and not options.pruner:
        yield "prune_after", "needs a `pruner`"
    if options.search_seeds > options.budget and (options.sampler != "grid" or "budget" in entries):
        yield "search_seeds", f"is more than the budget of {options.budget} runs"


def _check_command(line: str, options: Options) -> None:
    command.check(line)
    taken = command.places(line)
    if options.trainer:
        raise InputError("takes the place of `trainer`; keep one of the two")
    if "seed" not in taken and max(options.seeds.high, options.search_seeds) > 1:
        raise InputError("never receives {seed}, so its seeds would be one run; add it")
    if "split" not in taken and not options.metric_names:
        raise InputError(
            "nothing tells its validation score from its test score: pass it {split}, or "
            "name both, as in `metric: {validation: val_acc, test: test_acc}`"
        )


def _is_plainly_maximized(metric: str) -> bool:
    """Every word must be known: `top1_error` and `accuracy_drop` are minimized."""
    # F1 and F-score become a known word. A bare f stays unknown.
    name = re.sub(r"(?<![a-z])f(\d|[-_ ]?(score|measure))", "dice", metric.lower())
    words = [w for w in re.findall(r"[^\W\d_]+", name) if not re.fullmatch(_QUALIFIERS, w)]
    is_known = bool(words) and all(re.fullmatch(_HIGHER_IS_BETTER, word) for word in words)
    return is_known and not re.match(r"[\d\s]*[-−]", metric)
