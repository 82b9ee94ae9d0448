"""Inputs and outputs at URLs: in memory, on a web server of our own, and in moto's buckets."""

import collections
import gzip
import http.server
import io
import json
import os
import re
import sys
import threading
import traceback
import zipfile
from pathlib import Path

import fsspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest
from fsspec.implementations.memory import MemoryFileSystem
from support import run_python

import fastmetrics as fm
from fastmetrics._base import remote
from fastmetrics._base.urls import redacted

CSV = b"y,p\n1,1\n0,1\n0,0\n1,1\n"
FRAME = pd.read_csv(io.BytesIO(CSV))
MATRIX = [[1, 1], [0, 2]]
YP = "--true y --pred p --format json"
SECRET = "s3cr3t"


def evaluate(source, **keywords):
    return fm.evaluate(source, true="y", pred="p", **keywords)


def put(url, content=CSV):
    with fsspec.open(url, "wb") as file:
        file.write(content)
    return url


def get(url):
    with fsspec.open(url, "rb") as file:
        return file.read()


def written(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.fixture
def memory():
    yield "memory://store"
    MemoryFileSystem.store.clear()
    MemoryFileSystem.pseudo_dirs[:] = [""]


@pytest.fixture(params=["memory", pytest.param("bucket", marks=pytest.mark.heavy)])
def root(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def in_ranges(monkeypatch):
    """Small files are then fetched as large ones are."""
    monkeypatch.setattr(remote, "_SMALL_BYTES", 0)
    monkeypatch.setattr(remote, "REQUEST_BYTES", 1 << 12)


@pytest.fixture
def fetched(monkeypatch):
    """Bytes by URL."""
    sizes, fetch = collections.Counter(), remote.Remote.fetch

    def counting(self, *span):
        sizes[self.url] += len(data := fetch(self, *span))
        return data

    monkeypatch.setattr(remote.Remote, "fetch", counting)
    return sizes


class Handler(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.answer()

    def do_GET(self):
        body = self.answer()
        self.wfile.write(body[: len(body) // 2] if self.server.fault == "cut" else body)

    def answer(self):
        fault, body = self.server.fault, self.server.files.get(self.path)
        status = 404 if body is None else 403 if fault == "denied" else 200
        if self.command == "GET" and fault == "broken":
            status = 500
        span = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        body = body if status == 200 else b""
        if body and span and fault != "no ranges":
            status, body = 206, body[int(span[1]) : int(span[2]) + 1]
        if self.command == "GET" and fault == "short":
            body = body[:-4]
        self.send_response(status)
        if fault != "no size":
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def log_message(self, *_):
        pass


@pytest.fixture
def web():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.fault = {}, None
        server.handle_error = lambda *_: None  # a client may hang up

        def serve(path, content=CSV):
            server.files[path] = content
            return f"http://me:{SECRET}@127.0.0.1:{server.server_port}{path}"

        server.serve = serve
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


FORMATS = {
    "csv": lambda: CSV,
    "csv.gz": lambda: gzip.compress(CSV),
    "csv.zst": lambda: pa.compress(CSV, "zstd", asbytes=True),
    "jsonl": lambda: FRAME.to_json(orient="records", lines=True).encode(),
    "json": lambda: FRAME.to_json(orient="records").encode(),
    "parquet": lambda: written(FRAME.to_parquet),
    "arrow": lambda: written(FRAME.to_feather),
    "arrows": lambda: written(write_stream),
    "xlsx": lambda: written(lambda file: FRAME.to_excel(file, index=False)),
}


def write_stream(file):
    with pa.ipc.new_stream(file, (table := pa.table(FRAME)).schema) as writer:
        writer.write_table(table)


@pytest.mark.parametrize("suffix", FORMATS)
def test_every_format(root, suffix, in_ranges):
    for name in "ab":
        put(f"{root}/{name}.{suffix}", FORMATS[suffix]())
    assert (evaluate(root).matrix() / 2).tolist() == MATRIX


def test_arrays_outlive_the_opening_of_the_next(root, eager_threads):
    for name in "yp":
        for part in range(4):
            put(f"{root}/{name}/{part}.npy", written(lambda f, n=name: np.save(f, FRAME[n])))
    assert (fm.evaluate(f"{root}/p", gold=f"{root}/y").matrix() / 4).tolist() == MATRIX


def test_tags(memory):
    url = put(f"{memory}/a.conll", b"Ann B-PER B-PER\nRome B-LOC O\n")
    assert fm.evaluate(url, true=2, pred=3, entities=True).score("recall_micro") == 0.5


@pytest.mark.parametrize(
    "pattern", ["", "/", "/*", "/day=?/*.csv", "/**/*.csv", "/**", "/day=[12]", "/day=1/2.csv"]
)
def test_folders_and_globs_follow_the_local_rules(cli, root, pattern):
    files = {"day=1/10.csv": CSV, "day=1/2.csv": b"y,p\n0,1\n", "day=2/a.csv": CSV}
    files |= {"day=2/empty.csv": b"", "day=2/_SUCCESS": b"", "_tmp/a.csv": CSV, ".a/b.csv": CSV}
    found = []
    for top in (f"{root}/logs", f"{Path.cwd().as_posix()}/logs"):
        for name, content in files.items():
            put(f"{top}/{name}", content)
        done = cli(f"eval '{top}{pattern}' {YP} --by day --errors wrong.csv")
        assert done.status == 0, done.err
        notes = [note.partition(":")[0] for note in done.json["notes"]]
        wrong = get("wrong.csv").decode().replace(os.sep, "/").replace(top, "")
        found.append((done.figures | {"notes": notes}, wrong))
    assert found[0] == found[1]


def test_a_file_named_twice_counts_once(root):
    with pytest.warns(UserWarning, match="Counted once"):
        assert evaluate([put(f"{root}/d/a.csv"), f"{root}/d/"]).n_samples == 4


@pytest.mark.parametrize("mark", ["_delta_log/0.json", "metadata/v1.metadata.json", ".hoodie/x"])
@pytest.mark.parametrize("source", ["t", "t/k=1", "t/*/*.csv"])
def test_tables_with_a_log_are_refused(root, mark, source):
    put(f"{root}/t/{mark}"), put(f"{root}/t/k=1/a.csv")
    with pytest.raises(ValueError, match=r"/t is an? \w+ table"):
        evaluate(f"{root}/{source}")


def test_every_output(cli, root):
    source, out = put(f"{root}/in/a.csv"), f"{root}/out"
    files = f"-o {out}/r.json --save {out}/c.json --errors {out}/w.csv --plot {out}/p.svg"
    assert cli(f"eval {source} {YP} {files}").status == 0
    assert json.loads(get(f"{out}/r.json"))["n_samples"] == 4
    assert source.encode() in get(f"{out}/w.csv") and b"<svg" in get(f"{out}/p.svg")
    assert cli(f"merge '{out}/c*.json' --format json").json["n_samples"] == 4
    assert cli(f"compare old={out}/c.json new={out}/c.json").status == 0
    assert "would overwrite an input" in cli(f"eval {root}/in {YP} -o {source}").err
    assert "among the inputs" in cli(f"eval {root}/in {YP} --save {root}/in/c.json").out
    assert "different files" in cli(f"eval {source} {YP} -o {out}/x --save {out}/x").err


def test_python_saves_and_loads(root):
    y, p = FRAME.y, FRAME.p
    for counts in (fm.Confusion(y, p), fm.Scores(y, p * 0.5), fm.Slices(y, p, by=p)):
        counts.save(url := f"{root}/counts.json")
        assert type(counts).load(url).state_dict() == counts.state_dict()
    fm.reports.evaluate(fm.Confusion(y, p)).write(f"{root}/r.html")
    assert get(f"{root}/r.html").lower().startswith(b"<!doctype html>")


def test_an_upload_that_fails_leaves_the_old_file(memory, monkeypatch):
    def half(self, _local, path):
        self.pipe_file(path, b"{")
        raise RuntimeError("the line dropped")

    url = put(f"{memory}/c.json", b"old")
    monkeypatch.setattr(MemoryFileSystem, "put_file", half)
    with pytest.raises(OSError, match="the line dropped"):
        fm.Confusion([1], [1]).save(url)
    assert get(url) == b"old" and len(MemoryFileSystem.store) == 1


def test_file_urls_and_paths_need_no_fsspec(tmp_path):
    put(str(tmp_path / "my logs" / "day=1" / "a.csv"))
    code = f"""
        import sys, fastmetrics as fm
        sys.modules["fsspec"] = None
        fm.evaluate("{tmp_path.as_uri()}/my%20logs", true="y", pred="p", by="day").save(
            url := "{tmp_path.as_uri()}/c.json")
        try:
            fm.Confusion.load("memory://c.json")
        except ModuleNotFoundError as error:
            print(list(fm.Slices.load(url)), error)
    """
    assert run_python(code).startswith("[1] this needs fsspec")


@pytest.mark.parametrize("line", ["eval {} --correct y", "eval a.csv --correct y --save {}"])
def test_a_login_in_a_file_url_is_not_shown(cli, line):
    Path("a.csv").write_text("y\n1\n")
    done = cli(line.format("file://me:hunter2@host/a.json"))
    assert done.status == 2
    assert "file://***@host/a.json" in done.err
    assert "hunter2" not in done.err


def test_a_missing_driver_is_named(cli, monkeypatch):
    driver = {"class": "absent_driver.Store", "err": "Install it"}
    monkeypatch.setitem(sys.modules["fsspec.registry"].known_implementations, "absent", driver)
    done = cli(f"eval absent://me:{SECRET}@b/a.csv {YP}")
    assert done.status == 2 and "absent:// needs absent_driver" in done.err
    assert "no scheme unheard://" in cli(f"eval unheard://b/a.csv {YP}").err


def test_parquet_is_read_by_column(root, fetched):
    rng = np.random.default_rng(0)
    y, p = rng.integers(2, size=(2, 40_000))
    table = pa.table({"y": y, **{f"x{at}": rng.random(y.size) for at in range(8)}, "p": p})
    content = written(lambda file: pa.parquet.write_table(table, file, row_group_size=10_000))
    counts = evaluate(url := put(f"{root}/a.parquet", content))
    assert counts.matrix().tolist() == fm.Confusion(y, p).matrix().tolist()
    assert fetched[url] < len(content) / 20


def test_joined_parquet_is_refused(memory, in_ranges):
    with pytest.raises(ValueError, match="joined by cat"):
        evaluate(put(f"{memory}/a.parquet", 2 * FORMATS["parquet"]()))


def test_a_file_that_is_replaced_is_an_error(root, in_ranges, monkeypatch):
    url, fetch = put(f"{root}/a.csv", CSV + b"1,1\n" * 3000), remote.Remote.fetch

    def replacing(self, *span):
        put(url, CSV + b"0,1\n" * 3000)
        return fetch(self, *span)

    monkeypatch.setattr(remote.Remote, "fetch", replacing)
    with pytest.raises(OSError, match="changed while it was being read"):
        evaluate(url)


def test_a_folder_that_cannot_be_listed_is_an_error(memory, monkeypatch):
    def ls(self, path, **keywords):
        if path.endswith("b"):
            raise PermissionError("no entry")
        return original(self, path, **keywords)

    put(f"{memory}/a/1.csv"), put(f"{memory}/b/1.csv")
    original = MemoryFileSystem.ls
    monkeypatch.setattr(MemoryFileSystem, "ls", ls)
    for source in (memory, f"{memory}/*/*.csv", f"{memory}/**/*.csv"):
        with pytest.raises(PermissionError, match=r"store/b: .*no entry"):
            evaluate(source)


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "parquet", "arrow"])
@pytest.mark.parametrize("fault", ["cut", "short", "broken", "denied", "no size"])
def test_a_failed_read_is_an_error_with_no_secret(cli, web, in_ranges, suffix, fault):
    url, web.fault = web.serve(f"/a.{suffix}?sig={SECRET}", FORMATS[suffix]()), fault
    done = cli(f"eval {url} {YP}")
    assert (done.status, done.out) == (2, "") and f"a.{suffix}?***: " in done.err
    with pytest.raises(OSError) as caught:
        evaluate(url)
    assert SECRET not in done.err + "".join(traceback.format_exception(caught.value))
    assert caught.value.__context__ is None


@pytest.mark.parametrize("fault", [None, "no ranges"])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_web_servers(web, in_ranges, fault, suffix):
    url, web.fault = web.serve("/a", FORMATS[suffix]()), fault
    assert evaluate(url).matrix().tolist() == MATRIX


def test_urls_that_differ_only_in_a_query_are_different_files(web):
    assert evaluate([web.serve("/get?id=1"), web.serve("/get?id=2")]).n_samples == 8


def test_no_secret_is_shown_or_saved(cli, web, capsys):
    a, b, empty = (web.serve(f"/k=1/{n}.csv?sig={SECRET}/x", CSV * (n != "e")) for n in "abe")
    odd = web.serve(f"/odd.csv?sig={SECRET}", b"y,p\n1,\n")
    cli(f"eval {a} {YP} --save c.json")
    saved = web.serve(f"/c.json?sig={SECRET}", get("c.json"))
    shown = ""
    for status, line in [
        (0, f"eval {a} {a} {empty} {YP} --by k --errors 1.csv --save 2.json"),
        (0, f"eval simplecache::{a} --gold {b} --true y --pred p -o 3.html --errors 4.csv"),
        (0, f"compare {a} new={b} {YP} --errors 5.csv"),
        (0, f"compare {a} {b} {YP} --unpaired"),
        (0, f"compare {saved} new={saved}"),
        (0, f"merge {saved} c.json"),
        (0, f"threshold {a} --true y --score p"),
        (2, f"merge {a}"),
        (2, f"compare new={a} {YP}"),
        (2, f"eval new={a} {YP}"),
        (2, f"eval {a}x {YP}"),
        (2, f"eval {odd} {YP}"),
        (2, f"eval {a} {YP} --weight absent"),
        (2, f"eval {a} {YP} -o {b}"),
        (2, f"eval zip://a.csv::{a} {YP}"),
    ]:
        done = cli(line)
        assert done.status == status, (line, done.err)
        shown += done.out + done.err
    for kind in (fm.Scores, fm.Slices):
        with pytest.raises(ValueError) as caught:
            kind.load(saved)
        shown += str(caught.value)
    with pytest.raises(SystemExit):
        cli(f"eval {a} --no-such-option {b}")
    shown += capsys.readouterr().err + "".join(path.read_text() for path in Path().iterdir())
    assert SECRET not in shown and "http://***@127.0.0.1" in shown


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("x://me:a/b@c@host/a.csv", "x://me:a/b@c@host/a.csv"),  # a drive
        ("xy://me:a/b@c@host/a.csv", "xy://***@host/a.csv"),
        ("xy://me:a?b#c d@host/a.csv?sig=1", "xy://***@host/a.csv?***"),
        ("xy://token@host/a@b.csv", "xy://***@host/a@b.csv"),
        ("xy://host:80/a@b/day=0?/*.csv", "xy://host:80/a@b/day=0?/*.csv"),
        ("http://127.0.0.1/a.csv?token", "http://127.0.0.1/a.csv?***"),
        ("http://127.0.0.1/a.csv#token", "http://127.0.0.1/a.csv#***"),
        ("http://127.0.0.1:80?as=me@x&sig=1", "http://127.0.0.1:80?***"),
        ("http://[::1]/a?as=me@x&sig=1", "http://[::1]/a?***"),
        ("http:/me:pw@127.0.0.1/a?token", "http:/***@127.0.0.1/a?***"),  # as Path spells it
        ("zip://a.csv::xy://me:pw@host/a.zip?sig=1", "zip://a.csv::xy://***@host/a.zip?***"),
        ("logs/me:x@y?a=b", "logs/me:x@y?a=b"),
    ],
)
def test_redaction(given, shown):
    assert redacted(given) == shown == redacted(shown)


def test_a_folder_in_an_archive(memory):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for day in "12":
            archive.writestr(f"logs/day={day}/a.csv", CSV)
    url = put(f"{memory}/all.zip", buffer.getvalue())
    assert list(evaluate(f"zip://logs::{url}", by="day")) == [1, 2]
    assert evaluate(f"zip://**/*.csv::{url}").n_samples == 8


@pytest.mark.heavy
def test_a_listing_is_never_stale(bucket):
    import s3fs

    other = s3fs.S3FileSystem(skip_instance_cache=True)  # as another process would write
    for files in (1, 2):
        other.pipe_file(f"{bucket}/logs/{files}.csv", CSV)
        assert evaluate(f"{bucket}/logs").n_samples == 4 * files
        fsspec.filesystem("s3").ls(f"{bucket}/logs")


@pytest.mark.heavy
def test_markers_of_folders_and_missing_places(cli, bucket):
    for marker in ("logs/", "logs/day=1/", "logs/day=1"):
        fsspec.filesystem("s3").call_s3("put_object", Bucket=bucket[5:], Key=marker)
    put(f"{bucket}/logs/day=1/a.csv")
    assert evaluate(f"{bucket}/logs/").n_samples == 4
    for line in (f"{bucket}/none", f"{bucket}-none/a.csv", f"{bucket}/logs -o {bucket}-none/r.md"):
        done = cli(f"eval {line} {YP}")
        assert done.status == 2 and "none" in done.err


@pytest.mark.heavy
def test_dask_workers_read_the_bucket(bucket, client):
    settings = {name: value for name, value in os.environ.items() if name.startswith("AWS_")}
    client.run(lambda: os.environ.update(settings))
    for day, content in enumerate([b"PAR1 damaged", *[FORMATS["parquet"]()] * 2]):
        put(f"{bucket}/day={day}/a.parquet", content)
    with pytest.warns(UserWarning, match="ruled out 1 folder"):
        assert (evaluate(bucket, dask=client, where="day!=0").matrix() / 2).tolist() == MATRIX


@pytest.mark.heavy
def test_dask_logs_no_secret(web, client):
    with pytest.raises(ValueError, match=r"a\.csv\?\*\*\*, line 1, has no column") as caught:
        evaluate(web.serve(f"/a.csv?sig={SECRET}", b"y,q\n1,1\n"), dask=client)
    logs = str([client.get_worker_logs(), client.get_scheduler_logs()])
    assert "has no column" in logs
    assert SECRET not in logs + "".join(traceback.format_exception(caught.value))
