import json
import os
import shlex
import types

import pytest
from support import WINDOWS

import fastmetrics as fm
from fastmetrics import _core
from fastmetrics._base import threads
from fastmetrics._cli.main import main

os.environ["MPLBACKEND"] = "agg"


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config):
    """The whole suite runs on all cores. A few files are quicker without starting workers, which
    would also swallow what -s is meant to show."""
    option, is_worker = config.option, hasattr(config, "workerinput")
    unasked = getattr(option, "numprocesses", 0) is None and option.capture != "no"
    if unasked and not (option.file_or_dir or option.usepdb or is_worker):
        option.numprocesses, option.maxprocesses = "auto", 8


@pytest.fixture(params=_core.instruction_sets())
def instruction_set(request):
    _core.use_instruction_set(request.param)
    yield request.param
    _core.use_instruction_set(_core.instruction_sets()[0])


@pytest.fixture
def eager_threads(monkeypatch):
    """Three threads, on inputs small enough for the oracle."""
    monkeypatch.setattr(threads, "_BYTES_PER_THREAD", 4096)
    previous = fm.set_num_threads(3)
    yield
    fm.set_num_threads(previous)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command line in `tmp_path`, for its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("COLUMNS", raising=False)  # it would wrap the warnings

    def run(line):
        words = shlex.shlex(line, posix=True)
        words.whitespace_split, words.commenters = True, ""
        words.escape = "" if WINDOWS else "\\"  # there it is part of a path
        status = main(list(words))
        out, err = capsys.readouterr()
        parsed = json.loads(out, parse_constant=pytest.fail) if out.startswith("{") else None
        # Reports on the same rows differ only in the names of their inputs.
        figures = parsed and {key: value for key, value in parsed.items() if key != "evaluated"}
        return types.SimpleNamespace(status=status, out=out, err=err, json=parsed, figures=figures)

    return run


@pytest.fixture
def small_batches(monkeypatch):
    """Small files then cross every boundary between blocks and batches."""
    for module, name, value in (
        ("text", "BLOCK_BYTES", 64),
        ("text", "_SAMPLE_BYTES", 400),
        ("typed", "BATCH_ROWS", 16),
    ):
        monkeypatch.setattr(f"fastmetrics._readers.{module}.{name}", value)


@pytest.fixture(scope="module")
def client():
    from distributed import Client, LocalCluster

    local = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    workers = {"n_workers": 2, "threads_per_worker": 1, "processes": True}
    with (
        LocalCluster(**local, **workers, worker_dashboard_address="127.0.0.1:0") as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def spark():
    from pyspark.sql import SparkSession

    settings = {"ui.enabled": "false", "driver.host": "127.0.0.1", "sql.shuffle.partitions": "3"}
    builder = SparkSession.builder.master("local[2]")
    builder = builder.config(map={f"spark.{key}": value for key, value in settings.items()})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        with builder.getOrCreate() as session:
            yield session


@pytest.fixture(scope="session")
def s3_endpoint():
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def bucket(s3_endpoint, monkeypatch):
    """The URL of an empty bucket, as s3://NAME, on moto's server. Tests that use it are heavy.

    Only the environment says where that is, so child processes reach it too.
    """
    import s3fs

    for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
        monkeypatch.delenv(name)
    for name, value in {
        "AWS_ENDPOINT_URL": s3_endpoint,
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "no_proxy": "127.0.0.1",
    }.items():
        monkeypatch.setenv(name, value)
    name = f"logs-{os.urandom(4).hex()}"
    s3fs.S3FileSystem().mkdir(name)
    return f"s3://{name}"
