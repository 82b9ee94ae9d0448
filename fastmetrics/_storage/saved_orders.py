"""The declared orders of classes and of slices. Older releases pass over these fields."""

from .._counting.counts import Counts
from .._inputs.orders import Orders, as_orders
from .fields import KEY_TYPES, Record, lists_of, require


def orders_record(counts: Counts) -> Record:
    def listed(orders: Orders) -> list[Record]:
        return [{"values": list(order)} for order in sorted(orders, key=repr)]

    columns = sorted(counts.origin.orders.items())
    record = {
        "class_orders": listed(counts.options.orders),
        "slice_orders": [{"column": at} | each for at, own in columns for each in listed(own)],
    }
    return {key: value for key, value in record.items() if value}


def with_orders(counts: Counts, document: Record) -> Counts:
    def records(key: str) -> list[Record]:
        return lists_of([document], key, dict)[0] if key in document else []

    def orders(found: list[Record]) -> Orders:
        return as_orders(lists_of([each], "values", *KEY_TYPES)[0] for each in found)

    of_slices, columns = records("slice_orders"), range(len(counts.by))
    require(all(each.get("column") in columns for each in of_slices), "an order does not fit 'by'")
    by_column = {at: orders([e for e in of_slices if e["column"] == at]) for at in columns}
    return counts._replace(
        options=counts.options.with_orders(orders(records("class_orders"))),
        origin=counts.origin.with_orders(by_column),
    )
