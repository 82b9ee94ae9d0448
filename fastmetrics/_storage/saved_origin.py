"""What version 3 adds to saved counts: where they came from. See docs/saved-counts.md."""

from .._counting.counts import Counts
from .._counting.origin import Origin
from .._counting.periods import LENGTHS, Periods
from .fields import KEY_TYPES, Record, field, lists_of, require


def origin_record(origin: Origin) -> Record:
    periods = {"periods": origin.periods._asdict()} if origin.periods else {}
    return periods | {
        "sources": sorted(origin.sources),
        "settings": {option: sorted(values) for option, values in origin.settings.items()},
        "unlabelled": [{"key": list(key), "rows": rows} for key, rows in origin.unlabelled.items()],
        "spellings": [
            {"by": column, "key": key, "written": sorted(written)}
            for (column, key), written in origin.spellings.items()
        ],
    }


def with_origin(counts: Counts, record: Record) -> Counts:
    def texts(owner: Record, key: str) -> frozenset[str]:
        return frozenset(lists_of([owner], key, str)[0])

    settings = field(record, "settings", dict)
    unlabelled = {
        tuple(lists_of([each], "key", *KEY_TYPES)[0]): field(each, "rows", int)
        for each in field(record, "unlabelled", list)
    }
    require(all(rows > 0 for rows in unlabelled.values()), "'unlabelled' has no rows for a key")
    fitting = set(map(len, unlabelled)) <= {0, len(counts.by)}
    require(fitting, "a key in 'unlabelled' does not fit 'by'")
    spellings = {
        (field(each, "by", str), field(each, "key", *KEY_TYPES)): texts(each, "written")
        for each in field(record, "spellings", list)
    }
    require(all(spellings.values()), "'written' is empty")
    by_option = {option: texts(settings, option) for option in settings}
    origin = Origin(texts(record, "sources"), by_option, unlabelled, spellings)
    if "periods" in record:
        origin = origin._replace(periods=_periods(field(record, "periods", dict), counts))
    return counts._replace(origin=origin)


def _periods(record: Record, counts: Counts) -> Periods:
    place, every = field(record, "place", int), field(record, "every", str)
    require(0 <= place < len(counts.by), "'place' in 'periods' does not fit 'by'")
    require(every in LENGTHS, "'every' is no length of a period")
    return Periods(place, every, field(record, "zone", str, type(None)))
