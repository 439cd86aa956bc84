"""Which class had the highest score, for the cases that truly belong to one class."""

import numpy as np

from monitor.config import ModelSettings
from monitor.config.values import spell_label
from monitor.domain.cells import POSITIVE
from monitor.domain.events import class_salts
from monitor.domain.model_key import ModelKey
from monitor.ledger.ledger import Ledger
from monitor.ledger.row_set import RowSet
from monitor.models.windows.tallies.tallies import Tables, summed

TOP_CLASS = "top_class"


def tally_top_class(ledger: Ledger, key: ModelKey, settings: ModelSettings, rows: RowSet) -> Tables:
    """Weight by class. A case's rows for the other classes are found by their keys."""
    classes, rows = settings.classes or (), rows.where(rows.state == POSITIVE)
    salts = class_salts(list(map(spell_label, classes)))
    ids = ledger.rows["key"].take(rows.address) ^ salts[classes.index(key.class_name)]
    asking, found = ledger.index.find(np.bitwise_xor.outer(ids, salts).ravel())
    case, number = np.divmod(asking, len(classes))
    codes = np.array([ledger.state.models.codes.get(ModelKey(key.name, c), -1) for c in classes])
    fits = ledger.rows["model"].take(found) == codes[number]
    fits &= ledger.rows["time"].take(found) == rows.time[case]
    scores = np.full((len(rows), len(classes)), -np.inf)
    sign = -1 if settings.flags_low else 1
    scores[case[fits], number[fits]] = sign * ledger.rows["score"].take(found[fits])
    return {TOP_CLASS: summed(rows.weight, (scores.argmax(axis=1),), (len(classes),))}
