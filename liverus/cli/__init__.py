"""The `liverus` command. The library is imported only when a command runs, so that --help is instant."""

import argparse
import atexit
import gc
import os
import sys
from collections.abc import Sequence

from liverus.cli.terminal import say
from liverus.core import __version__
from liverus.core.errors import LiverusError, UsageError

FAILED, WRONG_USAGE, INTERRUPTED = 1, 2, 130


def build_parser(arguments: Sequence[str]) -> argparse.ArgumentParser:
    from liverus.cli import agree, bmode, demo, learn, qus, report, simulate, swe

    parser = argparse.ArgumentParser(
        prog="liverus",
        description="Measure liver stiffness and fat-related parameters with ultrasound.",
        epilog="A research tool, not a medical device. "
        "Exit status: 0; 1 if any input failed; 2 for wrong usage.",
    )
    parser.add_argument("--version", action="version", version=f"liverus {__version__}")
    parser.set_defaults(main=main)  # the demo types commands
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    demo.add_command(commands)
    swe_commands, qus_commands, bmode_commands = (
        commands.add_parser(name, help=text, description=text).add_subparsers(
            required=True, metavar="COMMAND"
        )
        for name, text in (
            ("swe", "stiffness from shear wave elastography screens"),
            ("qus", "attenuation and backscatter from RF data"),
            ("bmode", "the hepatorenal index from B-mode pictures"),
        )
    )
    swe.add_commands(swe_commands)
    if "qus" in arguments:  # its options come from the readers, which import numpy
        qus.add_commands(qus_commands)
    bmode.add_commands(bmode_commands)
    learn.add_commands(swe_commands, "swe")
    learn.add_commands(qus_commands, "qus")
    learn.add_commands(bmode_commands, "bmode")
    learn.add_commands(commands, learn.JOINT)
    report.add_command(commands)
    agree.add_command(commands)
    simulate.add_command(commands)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    if hasattr(sys.stdout, "reconfigure"):  # a Windows pipe cannot encode every subject's ID
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments = sys.argv[1:] if arguments is None else arguments
        if "measure" in arguments and "numpy" not in sys.modules:
            from liverus.study.run.workers import SINGLE_THREADED

            os.environ.update(SINGLE_THREADED)  # the workers do the sums, and can then be forked
            # Imports make little garbage, and none is worth collecting at the exit.
            gc.set_threshold(50_000)
            atexit.register(gc.freeze)
        parsed = build_parser(arguments).parse_args(arguments)
        return int(parsed.run(parsed))
    except SystemExit as leaving:
        return int(leaving.code or 0)
    except LiverusError as error:
        say(f"liverus: {error}", to_errors=True)
        return WRONG_USAGE if isinstance(error, UsageError) else FAILED
    except BrokenPipeError:  # whoever read the output has seen enough
        return FAILED
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        say(
            f"liverus: {error.strerror or error}{where}. Mend that and run the command again.", to_errors=True
        )
        return FAILED
    except KeyboardInterrupt:
        print("liverus: Stopped. What 'measure' had done is kept for the next run.", file=sys.stderr)
        return INTERRUPTED
