"""The manual's advice on Delta tables, on one whose wrong rows a deletion vector has deleted."""

import base64
import json
import struct

import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pytest

import fastmetrics as fm

pytestmark = pytest.mark.heavy
COLUMNS = {"true": "y", "pred": "p"}
Z85 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
BASE85 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~"


def deletion_vector(rows):
    """Inline, as Delta's protocol has it: a magic number, and a 64-bit Roaring bitmap."""
    bitmap = struct.pack(f"<IIHHI{len(rows)}H", 12346, 1, 0, len(rows) - 1, 16, *rows)
    data = struct.pack("<IQI", 1681511377, 1, 0) + bitmap
    text = base64.b85encode(data, pad=True).decode().translate(str.maketrans(BASE85, Z85))
    sizes = {"sizeInBytes": len(data), "cardinality": len(rows)}
    return {"storageType": "i", "pathOrInlineDv": text, **sizes}


@pytest.fixture
def table(tmp_path):
    """deltalake's own delete rewrites the file, so the log's entry is written here."""
    import deltalake

    rows = pa.table({"y": [0, 1, 0, 1, 0, 1], "p": [0, 0, 0, 1, 1, 1]})
    deltalake.write_deltalake(tmp_path, rows, configuration={"delta.enableDeletionVectors": "true"})
    first = (tmp_path / "_delta_log" / f"{0:020}.json").read_text().splitlines()
    (add,) = (each["add"] for each in map(json.loads, first) if "add" in each)
    actions = [
        {"remove": {"path": add["path"], "dataChange": True, "deletionTimestamp": 1}},
        {"add": add | {"deletionVector": deletion_vector([1, 4])}},
    ]
    (tmp_path / "_delta_log" / f"{1:020}.json").write_text("\n".join(map(json.dumps, actions)))
    return str(tmp_path)


def rows_and_accuracy(source):
    counts = fm.evaluate(source, **COLUMNS)
    return counts.n_samples, counts.score("accuracy")


def test_the_advised_scans_leave_out_deleted_rows(table):
    from deltalake import DeltaTable

    with pytest.raises(ValueError, match=r"Delta table.*scan_delta"):
        rows_and_accuracy(table)
    assert rows_and_accuracy(pl.scan_delta(table)) == (4, 1)
    assert rows_and_accuracy(DeltaTable(table).scan()) == (4, 1)


def test_an_arrow_dataset_cannot(table):
    import deltalake

    with pytest.raises(deltalake.exceptions.DeltaProtocolError, match="deletionVectors"):
        deltalake.DeltaTable(table).to_pyarrow_dataset()
    assert rows_and_accuracy(pa.dataset.dataset(table)) == (6, 4 / 6)
