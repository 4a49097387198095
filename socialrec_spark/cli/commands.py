"""The `socialrec` command.

Each command imports what it needs when it runs, so that help and look-ups answer at once.
"""

import io
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from socialrec_spark import platforms
from socialrec_spark.cli import console, status_file, views
from socialrec_spark.errors import InputError, SocialrecError
from socialrec_spark.settings.model_names import MODEL_NAMES

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from socialrec_spark.config.root import Config

app = Typer(
    help="Nightly recommendations from listening history and friendships.",
    epilog="Exit codes: 0 done, 1 fault, 2 bad config or input, 3 refused by the quality gate, "
    "4 another run holds the output, 5 published but not exported, 6 input or a download not "
    f"ready. {status_file.HELP}",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _text(metavar: str, help: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=help, show_default=False)


_MODELS = f"One of {', '.join(MODEL_NAMES)}. The first is the default."
_TARGET = "[spark], [export] and lease_seconds. By default, those of the last run."
_LISTS = "Another system's lists: user, item, and rank or score. Repeatable."
Plays = Annotated[str | None, _text("PATH", "User, item, and optionally count and timestamp.")]
Friends = Annotated[str | None, _text("PATH", "User and friend.")]
Items = Annotated[str | None, _text("PATH", "Item, and its name, group or release date.")]
Tags = Annotated[str | None, _text("PATH", "Item and tag, for items that few have played.")]
Output = Annotated[str | None, _text("DIR", "Where results go: a folder or any Hadoop URI.")]
Model = Annotated[str | None, _text("NAME", _MODELS)]
Date = Annotated[str | None, _text("YYYY-MM-DD", "The last day of listens to use.")]
File = Annotated[str | None, _text("FILE.toml", "Settings. Flags win over it.", "--config")]
Sets = Annotated[list[str] | None, _text("KEY=VALUE", "Any config key. Repeatable.", "--set")]
Master = Annotated[str | None, _text("URL", "The Spark master. By default, this machine.")]
Access = Annotated[str | None, _text("FILE.toml", "[spark] settings for a remote DIR.", "--config")]
Target = Annotated[str | None, _text("FILE.toml", _TARGET, "--config")]
Folder = Annotated[str, Argument(metavar="DIR", help="The --output of `socialrec run`.")]


def _config(file: str | None, sets: list[str] | None, **flags: Any) -> "Config":
    from socialrec_spark.config.loading import load_config

    return load_config(file, sets or (), **flags)


def _spark(file: str | None) -> "SparkSession | None":
    """A session with the file's settings. Without one, only a remote output starts Spark."""
    if file is None:
        return None
    from socialrec_spark.spark.session import plain_spark

    return plain_spark(_config(file, None).spark)


def _load_overrides(file: str | None, sets: list[str] | None) -> dict[str, Any]:
    """Return the arguments by which `rollback`, `publish` and `export` differ from the last run."""
    if not (file or sets):
        return {}
    from socialrec_spark.workflows.nightly.export.remembered import Destination

    config = _config(file, sets)
    lease = config.model_dump(include={"lease_seconds"}, exclude_unset=True)
    return {"given": Destination(config.export, config.spark), **lease}


@app.command()
def run(
    plays: Plays = None,
    friends: Friends = None,
    items: Items = None,
    tags: Tags = None,
    output: Output = None,
    model: Model = None,
    top_n: Annotated[int | None, _text("N", "Items in each list; 10 by default.")] = None,
    date: Date = None,
    file: File = None,
    sets: Sets = None,
    master: Master = None,
) -> None:
    """Make a list for every user, check the lists, and publish them."""
    inputs = {"plays": plays, "friends": friends, "items": items, "tags": tags, "date": date}
    config = _config(file, sets, **inputs, output=output, model=model, top_n=top_n, master=master)
    _nightly(config)


def _nightly(config: "Config") -> None:
    from socialrec_spark.cli.launch import spark_job
    from socialrec_spark.workflows.nightly.job import run_nightly

    with spark_job(config) as spark:
        manifest = run_nightly(spark, config)
    console.say(views.run_summary(manifest, str(config.output)))


@app.command()
def predict(
    plays: Plays = None,
    friends: Friends = None,
    items: Items = None,
    tags: Tags = None,
    pairs: Annotated[str | None, _text("PATH", "The user and item pairs to rate.")] = None,
    output: Output = None,
    model: Model = None,
    date: Date = None,
    file: File = None,
    sets: Sets = None,
    master: Master = None,
) -> None:
    """Score pairs, and predict their 0 to 4 ratings, into DIR/predictions."""
    from socialrec_spark.cli.launch import spark_job
    from socialrec_spark.workflows.predict import run_prediction

    inputs = {"plays": plays, "friends": friends, "items": items, "tags": tags, "date": date}
    config = _config(file, sets, **inputs, pairs=pairs, output=output, model=model, master=master)
    with spark_job(config, "pairs") as spark:
        done = run_prediction(spark, config)
    counts = f"scored {done.scored:,} and rated {done.rated:,} of {done.pairs:,} pairs"
    console.say(f"{config.model} {counts}: {done.folder}")


@app.command()
def evaluate(
    plays: Plays = None,
    friends: Friends = None,
    items: Items = None,
    tags: Tags = None,
    output: Output = None,
    model: Annotated[list[str] | None, _text("NAME", f"Repeatable: {_MODELS}")] = None,
    test: Annotated[str | None, _text("PATH", "Held-out plays to score against.")] = None,
    protocol: Annotated[str | None, _text("NAME", "How to split, without --test.")] = None,
    lists: Annotated[list[str] | None, _text("NAME=PATH", _LISTS)] = None,
    date: Date = None,
    file: File = None,
    sets: Sets = None,
    master: Master = None,
) -> None:
    """Compare models on held-out plays, into DIR/metrics."""
    from socialrec_spark.cli.launch import spark_job
    from socialrec_spark.config.loading import with_lists
    from socialrec_spark.workflows.evaluation.job import run_evaluation

    inputs = {"plays": plays, "friends": friends, "items": items, "tags": tags, "date": date}
    if test and protocol:
        raise InputError("Give --test or --protocol, not both.")
    study = {"evaluate.models": model or None, "evaluate.test": test, "evaluate.protocol": protocol}
    config = _config(file, sets, **inputs, **study, output=output, master=master)
    paths = dict(pair.partition("=")[::2] for pair in lists or ())
    if len(paths) < len(lists or ()) or not all(paths.values()):
        raise InputError("Each --lists takes NAME=PATH, with a name of its own.")
    config = with_lists(config, paths)
    with spark_job(config) as spark:
        results = run_evaluation(spark, config)
    console.say(results, f"Report: {config.output}/report.html")


@app.command()
def tune(
    plays: Plays = None,
    friends: Friends = None,
    items: Items = None,
    tags: Tags = None,
    output: Output = None,
    model: Model = None,
    date: Date = None,
    file: File = None,
    sets: Sets = None,
    master: Master = None,
) -> None:
    """Search for a model's best settings, into DIR/best.toml."""
    from socialrec_spark.cli.launch import spark_job
    from socialrec_spark.workflows.evaluation.tuning import run_tuning

    inputs = {"plays": plays, "friends": friends, "items": items, "tags": tags, "date": date}
    config = _config(file, sets, **inputs, output=output, model=model, master=master)
    with spark_job(config) as spark:
        best = run_tuning(spark, config)
    console.say(views.tuning_summary(best), f"Use it with --config {config.output}/best.toml")


@app.command()
def show(
    output: Folder,
    user: Annotated[str, _text("ID", "Whose list to print.")],
    run: Annotated[str | None, _text("ID", "A run other than the published one.")] = None,
    file: Access = None,
) -> None:
    """Print one user's list."""
    from socialrec_spark.workflows.nightly.runs import user_list

    console.say(views.user_list(f"User {user}", user_list(output, user, run, _spark(file))))


@app.command()
def runs(output: Folder, file: Access = None) -> None:
    """List the runs that an output holds."""
    from socialrec_spark.workflows.nightly.runs import list_runs

    console.say(views.runs(list_runs(output, _spark(file))))


@app.command()
def rollback(
    output: Folder,
    to: Annotated[str | None, _text("ID", "A run other than the previous one.")] = None,
    file: Target = None,
    sets: Sets = None,
) -> None:
    """Publish the previous run again."""
    from socialrec_spark.workflows.nightly import runs

    console.say(f"Published {runs.rollback(output, to, **_load_overrides(file, sets))}")


@app.command()
def publish(
    output: Folder,
    run: Annotated[str, Argument(metavar="RUN", help="An id from `runs`.")],
    file: Target = None,
    sets: Sets = None,
) -> None:
    """Publish a finished run, even one that the quality gate refused."""
    from socialrec_spark.workflows.nightly.runs import publish_run

    console.say(f"Published {publish_run(output, run, **_load_overrides(file, sets))}")


@app.command()
def export(output: Folder, file: Target = None, sets: Sets = None) -> None:
    """Copy the published lists to their table again."""
    from socialrec_spark.workflows.nightly.runs import export_current

    console.say(f"Exported {export_current(output, **_load_overrides(file, sets))}")


@app.command()
def demo(
    output: Annotated[Path, Option(metavar="DIR", help="A local folder.")] = Path("out/demo"),
    model: Model = None,
    sets: Sets = None,
    master: Master = None,
) -> None:
    """Run the nightly job on generated data, and print a few lists."""
    from socialrec_spark.cli import demo

    config = demo.prepare(output, sets or (), model=model, master=master)
    _nightly(config)
    demo.print_lists(output)


@app.command()
def fetch(
    name: Annotated[str, Argument(metavar="NAME", help="The data set: lastfm.")],
    folder: Annotated[Path, Argument(metavar="DIR", help="A local folder to unpack it in.")],
    url: Annotated[str | None, _text("URL", "A mirror of the archive.")] = None,
    sha256: Annotated[str | None, _text("HEX", "Refuse an archive with another digest.")] = None,
) -> None:
    """Download a public data set."""
    from socialrec_spark.cli.fetch import fetch_data_set

    fetch_data_set(name, folder, url, sha256)


def main(args: Sequence[str] | None = None) -> None:
    """Run one command. Only a failure exits: Databricks counts even `SystemExit(0)` as one."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # cron's locale may lack some letters
    status, code, message = None, 0, None
    try:
        platforms.check_system()
        platforms.ignore_pandas_version_warning()
        status, others = status_file.take_option(sys.argv[1:] if args is None else args)
        app(others, prog_name="socialrec")
    except SystemExit as ended:
        code = int(ended.code or 0)
    except SocialrecError as error:
        code, message = error.exit_code, str(error)
    except Exception as error:
        # Printed by us, because Spark's errors quote URIs and settings, credentials included.
        code, message = 1, f"the job failed.\n{''.join(traceback.format_exception(error))}"
    if message:
        console.complain(message)
    try:
        if status:
            status_file.write(status, code, message)
    except Exception as error:
        console.complain(f"{status} was not written: {str(error)[:500]}")
        code = code or 1
    if code:
        sys.exit(code)
