"""What the user should know about how the input was read."""

import threading
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from .errors import counted

ROWS = "\0"  # in a note, stands for the number of rows that it concerns, as in "3 rows"
_MOST_NOTES = 20


class Notes:
    """Sentences for the report. Any thread may add one, and equal ones count as one.

    Beside them are the numbers of rows with no truth, by the entries of their slices, and the
    orders that columns have declared, each with its column's key.
    """

    def __init__(self) -> None:
        self.rows: Counter[str] = Counter()
        self.unlabelled: Counter[tuple[Any, ...]] = Counter()
        self.orders: set[tuple[Any, tuple[Any, ...]]] = set()
        self._lock = threading.Lock()

    def add(self, sentence: str, rows: int = 1) -> None:
        if rows:
            with self._lock:
                self.rows[sentence] += rows

    def add_unlabelled(self, by_slice: Mapping[tuple[Any, ...], int]) -> None:
        with self._lock:
            self.unlabelled.update(by_slice)

    def add_orders(self, orders: Iterable[tuple[Any, tuple[Any, ...]]]) -> None:
        with self._lock:
            self.orders.update(orders)

    def absorb(self, others: Mapping[str, int]) -> None:
        for sentence, rows in others.items():
            self.add(sentence, rows)

    def sentences(self) -> list[str]:
        """In an order that no thread's timing changes. Those that count rows are never cut."""
        ordered = sorted(self.rows, key=lambda sentence: (ROWS not in sentence, sentence))
        most = max(_MOST_NOTES, sum(ROWS in sentence for sentence in ordered))
        texts = [each.replace(ROWS, counted(self.rows[each], "row")) for each in ordered[:most]]
        if ordered[most:]:
            texts.append(f"There are {counted(len(ordered) - most, 'more note')} such as these.")
        return texts

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A worker starts with none, and sends back its own with its counts."""
        return Notes, ()
