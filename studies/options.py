"""The keys of a study file that say how to run it, as opposed to what to train."""

import difflib
import re
from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ..trainers.settings import NAMES
from ..trainers.usercode import CALLABLE
from .document import Entry

MAX_RUNS = 200_000
SAMPLERS = ("auto", "grid", "random", "qmc", "tpe", "gp")
PRUNERS = ("median", "percentile", "halving")
STRUCTURE = ("base", "across", "arms", "search")
_HIGHER_IS_BETTER = (
    "acc|accuracy|top|f|auc|auroc|auprc|ap|map|iou|miou|dice|precision|recall|bleu|rouge|psnr|ssim"
    "|ndcg|mrr|reward"
)
_QUALIFIERS = "val|valid|validation|dev|eval|test|mean|avg|macro|micro|weighted|balanced|roc|score"


def _word(value: object) -> object:
    if not isinstance(value, str) or ":" in value:
        return value
    return None if value.lower() == "none" else re.sub("mise$", "mize", value.lower())


def _no_flag(value: object) -> object:
    return str(value) if isinstance(value, bool) else value


Word = BeforeValidator(_word)
Count = Annotated[int, BeforeValidator(_no_flag), Field(ge=1, le=MAX_RUNS)]
Amount = Annotated[float, BeforeValidator(_no_flag)]
_COUNT = f"a whole number from 1 to {MAX_RUNS:,}"


class Options(BaseModel):
    """Each description says what is accepted."""

    model_config = ConfigDict(frozen=True)

    name: str = Field(pattern=r"^\P{Cc}{1,100}$", description="one line of 1 to 100 characters")
    trainer: str | None = Field(None, pattern=f"^{CALLABLE}$", description="module:callable")
    metric: str | None = Field(None, description="the name of a number that the trainer yields")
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


KEYS = (*STRUCTURE, *Options.model_fields)


def read_options(entries: Mapping[str, Entry], default_name: str) -> Options:
    given = {"name": default_name}
    for key, entry in entries.items():
        if key not in KEYS:
            raise entry.error(key, _unknown(key))
        if key not in STRUCTURE:
            given[key] = entry.text if key in ("name", "metric") else entry.value
    try:
        options = Options.model_validate(given)
    except ValidationError as error:
        key = str(error.errors()[0]["loc"][0])
        entry = entries.get(key, entries["arms"])
        accepted = Options.model_fields[key].description
        raise entry.error(key, f"got {given[key]!r}; accepted: {accepted}") from None
    _check_together(options, entries)
    return options


def _unknown(key: str) -> str:
    if key in NAMES:
        return "is a setting: put it under base, across or an arm"
    close = "".join(f" (did you mean {k}?)" for k in difflib.get_close_matches(key, KEYS, 1))
    return f"is not a study key{close}; accepted: {', '.join(KEYS)}"


def _is_plainly_maximized(metric: str) -> bool:
    """Every word must be known: `top1_error` and `accuracy_drop` are minimized."""
    words = [
        w for w in re.findall(r"[^\W\d_]+", metric.lower()) if not re.fullmatch(_QUALIFIERS, w)
    ]
    is_known = bool(words) and all(re.fullmatch(_HIGHER_IS_BETTER, word) for word in words)
    return is_known and not re.match(r"[\d\s]*[-−]", metric)


def _check_together(options: Options, entries: Mapping[str, Entry]) -> None:
    gpus = options.gpus_per_run or 0
    unguided = "direction" not in entries and not _is_plainly_maximized(options.metric or "")
    ours = options.trainer is None
    rules = [
        ("metric", ours, "needs a `trainer` of your own; ours is scored by accuracy or mAP"),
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
