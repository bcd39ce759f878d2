"""The commands that run a service, the examples or the paper's experiments."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from denshare.cli.options import DatabaseUrl, url_or_default
from denshare.cli.terminal import show
from denshare.limits import WORK_SECONDS
from denshare.present.digits import table

app = Typer()


@app.command()
def serve(
    role: Annotated[
        Literal["source", "target", "both"], Option(envvar="DENSHARE_ROLE", help="Whose routes to serve.")
    ] = "both",
    host: Annotated[str, Option(envvar="DENSHARE_HOST", help="Beyond loopback, every call needs a key.")] = "127.0.0.1",
    port: Annotated[int, Option(envvar="DENSHARE_PORT", min=0, max=65535, help="0 picks a free one.")] = 8000,
    database: DatabaseUrl = None,
    workers: Annotated[int, Option(envvar="DENSHARE_WORKERS", min=1, help="How many processes serve.")] = 1,
    source: Annotated[
        list[str] | None,
        Option(envvar="DENSHARE_SOURCE", metavar="NAME=URL", help="A source to fetch centers from. Repeatable."),
    ] = None,
    source_key: Annotated[
        list[str] | None,
        Option(envvar="DENSHARE_SOURCE_KEY", metavar="NAME=KEY", help="Its export key, or @FILE to read it from."),
    ] = None,
    trust: Annotated[
        list[str] | None,
        Option(envvar="DENSHARE_TRUST", metavar="NAME=KEY", help="Adapt only what such a key signed. Repeatable."),
    ] = None,
    time_limit: Annotated[
        float, Option(envvar="DENSHARE_TIME_LIMIT", metavar="SECONDS", min=0.001, help="For any one request's work.")
    ] = WORK_SECONDS,
    tls_cert: Annotated[Path | None, Option(envvar="DENSHARE_TLS_CERT", metavar="FILE", help="Serve HTTPS.")] = None,
    tls_key: Annotated[Path | None, Option(envvar="DENSHARE_TLS_KEY", metavar="FILE", help="Its private key.")] = None,
) -> None:
    """Run the HTTP service."""
    from denshare.api import server
    from denshare.api.settings import Settings, named_sources, trusted_signers
    from denshare.demo import laboratory

    sources = named_sources(source or [], source_key or [])
    settings = Settings(url_or_default(database), role, host, sources, time_limit, trusted_signers(trust or []))
    server.serve(settings, laboratory.FILES | {"export.csv": laboratory.export}, port, workers, tls_cert, tls_key)


@app.command()
def examples(folder: Annotated[Path, Argument(metavar="FOLDER", help="By default this one.")] = Path()) -> None:
    """Write the example files that the tutorial uses."""
    from denshare.demo.examples import write

    show(table([(str(file), description) for file, description in write(folder).items()]))


@app.command()
def demo(
    output: Annotated[Path, Option(metavar="FOLDER", help="For the databases, logs, table and plot.")] = Path(
        "demo-output"
    ),
    stay: Annotated[bool, Option("--stay/--exit", help="Keep both services up until Ctrl-C.")] = True,
) -> None:
    """Run a source and a target on real laboratory results."""
    from denshare.demo.story import run

    run(output, stay)


@app.command()
def reproduce(
    output: Annotated[Path, Option(metavar="FOLDER", help="For the table and figures.")] = Path("reproduce-output"),
) -> None:
    """Reproduce the paper's table and figures."""
    from denshare.reproduce import run

    run(output)
