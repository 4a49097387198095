import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import ANY, Mock

import pandas as pd
import pytest

from socialrec_spark import platforms
from socialrec_spark.cli import synthetic
from socialrec_spark.workflows.nightly import lock
from tests.nightly.support import FORMAT_1, current, store_run, table

PLAYS = "user,item,count\nann,a,5\nann,b,1\nbob,a,4\nbob,c,9\ncy,b,2\ncy,c,2\n"


@pytest.mark.filterwarnings("error::FutureWarning")
def test_the_demo_runs_blend_and_prints_named_lists(command, tmp_path):
    done = command("demo", "--output", tmp_path)
    assert done.code == 0, done.err
    assert "synthetic" in done.out
    assert "top 10 by blend" in done.out
    assert "has no plays yet" in done.out
    assert "recommend: done" in done.err

    names = pd.read_csv(tmp_path / "synthetic/items.csv", dtype=str).set_index("item_id").name
    shown = command("show", tmp_path, "--user", "7").out
    listed = [row["item_id"] for row in table(tmp_path) if row["user_id"] == "7"]
    assert [names[item] in shown for item in listed] == [True] * 10
    assert current(tmp_path) in command("runs", tmp_path).out


def test_the_generator_repeats_itself(tmp_path):
    made = [synthetic.generate(tmp_path / str(n), 50, seed) for n, seed in enumerate((1, 1, 2))]
    first, again, other = (paths["plays"].read_text() for paths in made)
    assert first == again != other


def test_predict_rates_the_pairs_that_it_can(command, tmp_path):
    (tmp_path / "plays.csv").write_text(PLAYS)
    (tmp_path / "pairs.csv").write_text("user,item\nann,c\nann,unknown\nstranger,a\n")
    files = [f"--{name}={tmp_path / name}.csv" for name in ("plays", "pairs")]
    done = command("predict", *files, "--model=ssm", "--output", tmp_path)
    assert "rated 1 of 3 pairs" in done.out
    rated = pd.read_parquet(tmp_path / "predictions").dropna()
    assert rated[["user_id", "item_id", "source"]].to_numpy().tolist() == [["ann", "c", "rating"]]


def test_an_excluded_user_feeds_nothing_and_appears_nowhere(command, tmp_path):
    gone = "erased-person"
    files = {
        "plays": PLAYS + f"{gone},a,3\n{gone},secret-item,8\n{gone},b,many\n",
        "friends": f"user,friend\nann,{gone}\n{gone},bob\nann,cy\n",
        "rules.excluded": f"user\n{gone}\n",
    }
    for key, content in files.items():
        (tmp_path / f"{key}.csv").write_text(content)
    output = tmp_path / "out"
    done = command("run", *(f"--set={k}={tmp_path / k}.csv" for k in files), "--output", output)
    assert done.code == 0, done.err
    manifest = json.loads((output / "runs" / current(output) / "manifest.json").read_text())
    assert (manifest["counts"]["users"], manifest["counts"]["friendships"]) == (3, 1)
    for path in filter(Path.is_file, output.rglob("*")):
        is_table = path.suffix == ".parquet"
        content = pd.read_parquet(path).to_csv().encode() if is_table else path.read_bytes()
        assert gone.encode() not in content
        assert b"secret-item" not in content


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "Missing --plays"),
        (["--plays=/no/such/file"], "does not exist"),
        (["--plays=p", "--set=topn=3"], "Unknown config key 'topn'. Did you mean 'top_n'?"),
        (["--plays=p", "--set=models.blend.signals=[]"], "Bad value for 'models.blend.signals'"),
        (["--plays=p", "--top-n=0"], "Bad value for 'top_n'"),
        (["--plays=p", "--model=svd"], "choose from blend, ssm"),
        (["--config=/no/such.toml"], "Cannot read the config file"),
    ],
)
def test_a_mistake_exits_2_with_one_message(command, tmp_path, args, message):
    (tmp_path / "CURRENT").write_text("earlier\n")
    done = command("run", "--output", tmp_path, *args)
    assert done.code == 2
    assert message in done.err
    assert done.err.count("error:") == 1
    assert "Traceback" not in done.err
    assert current(tmp_path) == "earlier"


def test_help_imports_no_spark():
    command = [sys.executable, "-X", "importtime", "-m", "socialrec_spark", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "rollback" in done.stdout
    assert "pyspark" not in done.stderr


@pytest.mark.parametrize("missing", ["Java", "jar io.graphframes"])
@pytest.mark.slow
def test_a_missing_prerequisite_stops_the_job_with_the_fix(tmp_path, monkeypatch, missing):
    if missing == "Java":
        monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    # Ivy may look only in an empty folder.
    (tmp_path / "ivy.xml").write_text(
        '<ivysettings><settings defaultResolver="none"/><resolvers><filesystem name="none">'
        f'<artifact pattern="{tmp_path}/[artifact].[ext]"/></filesystem></resolvers></ivysettings>'
    )
    ivy = [f"--set=spark.jars.ivy={tmp_path}", f"--set=spark.jars.ivySettings={tmp_path}/ivy.xml"]
    run = [sys.executable, "-m", "socialrec_spark", "run", "--plays=p", f"--output={tmp_path}"]
    done = subprocess.run([*run, *ivy], capture_output=True, text=True)
    assert done.returncode == (2 if missing == "Java" else 6)
    assert missing in done.stderr
    assert ("JAVA_HOME" if missing == "Java" else "--jars") in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("flag", "code", "retry"),
    [("--model=popular", 0, False), ("--no-such-flag", 2, False), ("--plays={}/draft", 6, True)],
)
def test_the_status_file_tells_how_a_command_ended(command, tmp_path, flag, code, retry):
    (tmp_path / "plays.csv").write_text(PLAYS)
    (tmp_path / "draft/_temporary").mkdir(parents=True)
    files = [f"--plays={tmp_path}/plays.csv", f"--output={tmp_path}/out"]
    done = command("run", *files, "--status-file", tmp_path / "status", flag.format(tmp_path))
    status = json.loads((tmp_path / "status").read_text())
    assert (done.code, status["exit_code"], status["retry"]) == (code, code, retry)


def test_windows_is_refused_with_the_fix(command, monkeypatch):
    monkeypatch.setattr(platforms, "sys", SimpleNamespace(platform="win32"))
    done = command("demo")
    assert (done.code, "WSL" in done.err) == (2, True)


def test_deepwalk_without_gensim_exits_2_with_the_fix(command, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim", None)
    (tmp_path / "plays.csv").write_text(PLAYS)
    files = [f"--plays={tmp_path}/plays.csv", f"--output={tmp_path}/out"]
    done = command("run", *files, "--model=deepwalk-fm")
    assert done.code == 2
    assert "needs gensim" in done.err
    assert "uv sync" in done.err


def test_only_deepwalk_imports_gensim():
    script = "import sys; sys.modules['gensim'] = None; import socialrec_spark.api.functions"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize("name", ["rollback", "publish", "export"])
@pytest.mark.parametrize(
    ("flags", "expected"), [([], 900), (["--set=top_n=5"], 900), (["--set=lease_seconds=30"], 30)]
)
def test_every_writer_uses_lease_seconds(command, tmp_path, monkeypatch, name, flags, expected):
    first_id = store_run(tmp_path, 1)
    store_run(tmp_path, 2, config=FORMAT_1["config"] | {"lease_seconds": 900})
    monkeypatch.setattr(lock, "hold", hold := Mock(wraps=lock.hold))
    command(name, tmp_path, *([first_id] if name == "publish" else []), *flags)
    hold.assert_called_once_with(ANY, expected)
