"""Writing Optuna's tables directly and in bulk.

Its storage API takes several queries for each parameter and each epoch, and cannot reopen a failed
trial when the run is tried again.
"""

import json
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple

import sqlalchemy as sa

from .database import batches, transaction

_OWNER = "bandsweep_study"
_MARK = "bandsweep"
_OF_A_TRIAL = ("params", "values", "intermediate_values", "user_attributes", "system_attributes")
_OF_A_STUDY = ("directions", "user_attributes", "system_attributes")


@lru_cache(maxsize=4)
def _reflected(engine: sa.Engine) -> sa.MetaData:
    metadata = sa.MetaData()
    names = [f"trial_{n}" for n in _OF_A_TRIAL] + [f"study_{n}" for n in _OF_A_STUDY]
    metadata.reflect(engine, only=names)
    return metadata


def _table(connection: sa.Connection, name: str) -> sa.Table:
    return _reflected(connection.engine).tables[name]


class Heading(NamedTuple):
    name: str
    metric: str
    direction: str
    size: int  # trials beyond this many are removed


class TrialRecord(NamedTuple):
    number: int
    mark: str  # a hash of what the trial was made from, to tell when it is out of date
    state: str  # as Optuna names it
    started_at: float | None
    finished_at: float | None
    params: dict[str, float]  # in Optuna's internal form
    distributions: dict[str, str]  # of each parameter, as JSON
    scores: list[float | None]  # of each epoch; a complete trial's value is the last
    attributes: dict[str, Any]


@transaction
def set_studies(connection: sa.Connection, owner: str, headings: list[Heading]) -> list[int]:
    """Leave `owner` with just these Optuna studies, and return their ids."""
    studies, attributes = _table(connection, "studies"), _table(connection, "study_user_attributes")
    query = sa.select(studies.c.study_name, studies.c.study_id).join(attributes)
    query = query.where(attributes.c.key == _OWNER, attributes.c.value_json == json.dumps(owner))
    existing, ids = dict(connection.execute(query).all()), []
    for heading in headings:
        if not (study_id := existing.pop(heading.name, None)):
            add = studies.insert().values(study_name=heading.name).returning(studies.c.study_id)
            study_id = connection.execute(add).scalar_one()
            owned = _attribute(_OWNER, owner)
            connection.execute(attributes.insert().values(study_id=study_id), owned)
        aim = {"objective": 0, "direction": heading.direction.upper()}
        label = _attribute("study:metric_names", [heading.metric])
        for name, values in (("study_directions", aim), ("study_system_attributes", label)):
            table = _table(connection, name)
            # The plain optuna-dashboard keeps people's notes among the system attributes.
            key, value = next(iter(values.items()))
            old = (table.c.study_id == study_id) & (table.c[key] == value)
            connection.execute(table.delete().where(old))
            connection.execute(table.insert().values(study_id=study_id), values)
        _delete_trials(connection, study_id, heading.size)
        ids.append(study_id)
    for study_id in existing.values():
        _delete_trials(connection, study_id, 0)
        for table in (*(_table(connection, f"study_{name}") for name in _OF_A_STUDY), studies):
            connection.execute(table.delete().where(table.c.study_id == study_id))
    return ids


def _delete_trials(connection: sa.Connection, study_id: int, first_number: int) -> None:
    trials = _table(connection, "trials")
    these = (trials.c.study_id == study_id) & (trials.c.number >= first_number)
    for batch in batches(connection.scalars(sa.select(trials.c.trial_id).where(these)).all()):
        _empty_trials(connection, batch)
        connection.execute(trials.delete().where(trials.c.trial_id.in_(batch)))


def _empty_trials(connection: sa.Connection, ids: list[int]) -> None:
    for name in _OF_A_TRIAL:
        table = _table(connection, f"trial_{name}")
        connection.execute(table.delete().where(table.c.trial_id.in_(ids)))


@transaction
def marks(connection: sa.Connection, study_id: int, numbers: list[int]) -> dict[int, str]:
    """The mark that each of these trials was last written with."""
    trials, notes = _table(connection, "trials"), _table(connection, "trial_system_attributes")
    query = sa.select(trials.c.number, notes.c.value_json).join(notes)
    query = query.where(trials.c.study_id == study_id, trials.c.number.in_(numbers))
    found = connection.execute(query.where(notes.c.key == _MARK))
    return {number: json.loads(mark) for number, mark in found}


@transaction
def write_trials(connection: sa.Connection, study_id: int, records: list[TrialRecord]) -> None:
    new = {record.number: _rows(record) for record in records}
    trials = _table(connection, "trials")
    find = sa.select(trials.c.number, trials.c.trial_id)
    find = find.where(trials.c.study_id == study_id, trials.c.number.in_(list(new)))
    present = set(connection.scalars(find))
    if missing := [{"number": number} for number in new if number not in present]:
        connection.execute(trials.insert().values(study_id=study_id, state="WAITING"), missing)
    ids = dict(connection.execute(find).all())
    _empty_trials(connection, list(ids.values()))
    update = trials.update().where(trials.c.trial_id == sa.bindparam("this"))
    connection.execute(update, [_columns(each) | {"this": ids[each.number]} for each in records])
    for name in _OF_A_TRIAL:
        if rows := [row | {"trial_id": ids[n]} for n, trial in new.items() for row in trial[name]]:
            connection.execute(_table(connection, f"trial_{name}").insert(), rows)


def _columns(trial: TrialRecord) -> dict[str, Any]:
    start, end = (
        datetime.fromtimestamp(time, UTC).replace(tzinfo=None) if time else None
        for time in (trial.started_at, trial.finished_at)
    )
    return {"state": trial.state, "datetime_start": start, "datetime_complete": end}


def _rows(trial: TrialRecord) -> dict[str, list[dict[str, Any]]]:
    """Its rows in each of the `trial_…` tables."""
    final = trial.scores[-1:] if trial.state == "COMPLETE" else []
    return {
        "params": [
            {"param_name": key, "param_value": value, "distribution_json": trial.distributions[key]}
            for key, value in trial.params.items()
        ],
        "values": [{"objective": 0, "value": score, "value_type": "FINITE"} for score in final],
        "intermediate_values": [
            {"step": epoch, "intermediate_value": score}
            | {"intermediate_value_type": "NAN" if score is None else "FINITE"}
            for epoch, score in enumerate(trial.scores, 1)
        ],
        "user_attributes": [_attribute(key, value) for key, value in trial.attributes.items()],
        "system_attributes": [_attribute(_MARK, trial.mark)],
    }


def _attribute(key: str, value: object) -> dict[str, Any]:
    return {"key": key, "value_json": json.dumps(value)}
