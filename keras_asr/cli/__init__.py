"""The `keras-asr` command. Each command imports what it needs when it runs, to start quickly."""

import io
import sys
from typing import Annotated

import typer

from keras_asr.cli import console, exporting, inspecting, training, transcribing

# Plain help, because importing rich takes longer than everything else that `--help` does.
app = typer.Typer(
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    add_completion=False,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("list")(inspecting.list_models)
app.command()(transcribing.transcribe)
app.command()(inspecting.evaluate)
app.command()(inspecting.check)
app.command()(training.finetune)
app.command()(training.train)
app.command()(exporting.export)
app.command()(inspecting.plot)


@app.callback()
def _start(
    context: typer.Context,
    debug: Annotated[
        bool, typer.Option("--debug", help="Show tracebacks and TensorFlow's logs.")
    ] = False,
) -> None:
    """Speech recognition in Keras: transcribe, fine-tune, and export to one TFLite file."""
    if not debug:
        context.with_resource(console.quiet_libraries())
        context.with_resource(console.one_line_errors())


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Subtitles and JSON are UTF-8, also where the system's default is not.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    app(prog_name="keras-asr")
