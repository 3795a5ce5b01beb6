"""Command-line options, generated from the operations' declarations or shared by commands."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click

from .._image.label_kind import LabelKind
from .._operations.options import ValueType, get_declarations
from .._operations.registry import OperationSpec

#: A (row, column) point, or a file of strokes.
type Prompt = tuple[float, float] | Path


class _ParsedType(click.ParamType):  # type: ignore[type-arg]
    """A value that `parse` converts, or refuses with a ValueError."""

    def __init__(self, metavar: str, expected: str, parse: Callable[[str], Any]) -> None:
        self.name, self._expected, self._parse = metavar, expected, parse

    def get_metavar(self, *_: Any, **__: Any) -> str:
        return self.name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(value)
        except ValueError:
            self.fail(f"{value!r} is not {self._expected}", param, ctx)


def _parse_number(text: str) -> float:
    """Integers stay integers, because a float would round 64-bit pixel values."""
    return int(text) if text.strip().lstrip("+-").isdigit() else float(text)


def _parse_numbers(text: str) -> tuple[float, ...]:
    return tuple(map(_parse_number, text.split(",")))


def _parse_bounds(text: str) -> tuple[float | None, float | None]:
    low, high = (_parse_number(bound) if bound else None for bound in text.split(","))
    return low, high


def _parse_prompt(text: str) -> Prompt:
    if Path(text).exists():
        return Path(text)
    row, column = map(float, text.split(","))
    return row, column


def _parse_channel(text: str) -> int | str:
    return int(text) if text.removeprefix("-").isdecimal() else text


def _allow_word(word: str, parse: Callable[[str], Any]) -> Callable[[str], Any]:
    return lambda text: text if text == word else parse(text)


_NUMBERS = _ParsedType("A,B", "a comma-separated list of numbers", _parse_numbers)
_CHANNEL = _ParsedType("C|NAME|luma", "a channel", _parse_channel)
_CLICK_TYPES: dict[ValueType, Any] = {
    ValueType.BOOLEAN: None,
    ValueType.INTEGER: int,
    ValueType.RANDOM_SEED: int,
    ValueType.NUMBER: float,
    ValueType.TEXT: str,
    ValueType.NUMBERS: _NUMBERS,
    ValueType.RANGE: _NUMBERS,
    ValueType.BOUNDS: _ParsedType("LOW,HIGH", "two numbers, either may be empty", _parse_bounds),
    ValueType.CLASS_COUNT: _ParsedType("N|auto", "an integer or auto", _allow_word("auto", int)),
    ValueType.POINTS: _ParsedType("Y,X|FILE", "a row and a column, or a file", _parse_prompt),
    ValueType.CHANNEL: _CHANNEL,
    ValueType.NAMES: _ParsedType(
        "NAME,...", "names", lambda text: tuple(text.replace(",", " ").split())
    ),
    ValueType.IMAGES: click.Path(exists=True),
}
#: Marks the parameter of a BOOLEAN_OR_CHOICE option that holds the choice.
CHOICE_SUFFIX = "__choice"


def create_option(
    flags: str, help: str, type: Any = None, metavar: str | None = None, **settings: Any
) -> click.Option:
    """Return an option whose value is None if it is omitted. Without a `type` it is a flag."""
    settings |= {"type": type, "metavar": metavar} if type else {"is_flag": True, "default": None}
    return click.Option(flags.split(), help=help, **settings)


def create_declared_options(spec: OperationSpec, *names: str) -> Iterator[click.Option]:
    """Yield an option for each declaration of `spec` with a help text, or only for `names`."""
    for name, option in get_declarations(spec.options_type).items():
        if not option.help or (names and name not in names):
            continue
        flag = f"--{name.replace('_', '-')}"
        if option.type is ValueType.BOOLEAN_OR_CHOICE:
            yield create_option(flag, option.help)
            help = f"Apply {flag}, and state whether the objects are {' or '.join(option.choices)}."
            choice = click.Choice(option.choices)
            yield create_option(f"{option.flag} {name}{CHOICE_SUFFIX}", help, choice)
        else:
            flags, type = f"{option.flag or flag} {name}", _CLICK_TYPES[option.type]
            is_repeatable = option.type in (ValueType.POINTS, ValueType.IMAGES)
            yield create_option(flags, option.help, type, option.metavar, multiple=is_repeatable)


_VALUE = _ParsedType("VALUE", "a number", _parse_number)
_PATH = click.Path(exists=True, path_type=Path)
IMAGE_OPTIONS = [
    create_option(
        "--channel",
        "Use only this channel: an index from 0, a name, or a stain such as dab. With luma, three "
        "channels are read as RGB.",
        _CHANNEL,
    ),
    create_option(
        "--channel-axis",
        "This axis holds the channels of a file that declares none. Axis 0 is that of the pages.",
        int,
        "AXIS",
    ),
    create_option("--axes", "Name the axes in stored order, with the letters TZCYX.", str, "ZYX"),
    create_option("--mask", "Use only the pixels where this image is not black.", _PATH, "FILE"),
    create_option("--ignore", "Exclude the pixels that have this no-data value.", _VALUE),
    create_option("--level", "Read this pyramid level. The default, 0, is the finest.", int, "N"),
]
THREADS_OPTION = create_option("--threads", "Use this many threads, not all cores.", int, "N")
INPUTS_ARGUMENT = click.Argument(
    ["inputs"], True, metavar="INPUT...", nargs=-1, type=click.Path(True)
)


def create_input_options(spec: OperationSpec) -> Iterator[click.Option]:
    """Yield the options that say how the inputs of a batch are found and read."""
    # Every operation takes the pixel size from a resolution tag, and some also take numbers.
    help = "With dpi, the pixel size comes from the resolution tag, as for a flatbed scan."
    if "spacing" in get_declarations(spec.options_type):
        parse = _allow_word("dpi", _parse_numbers)
        spacing = _ParsedType("SIZE|[Z,]Y,X|dpi", "numbers or dpi", parse)
        sizes = "One size holds for every axis, and three make its pages a volume."
        help = f"Override the file's pixel size. {sizes} {help}"
        yield create_option("--spacing", help, spacing)
    else:
        yield create_option("--spacing", help, click.Choice(["dpi"]))
    yield from IMAGE_OPTIONS
    yield create_option(
        "--channel-pattern",
        "Files whose names differ only in the group of this regular expression, such as "
        "'_w([0-9])', are the channels of one input. The group is the channel's name.",
        str,
        "REGEX",
    )
    yield create_option("--stack", "Read the files of each directory as the slices of one volume.")
    help = "Refuse a file that needs more pixels in memory at once. The default is 2^30."
    yield create_option("--max-pixels", help, int, "N")
    yield THREADS_OPTION


def create_batch_parameters(spec: OperationSpec) -> Iterator[click.Parameter]:
    yield INPUTS_ARGUMENT
    help = "Write the label images and results.csv to this directory."
    directory = click.Path(file_okay=False, path_type=Path)
    yield create_option("-o --out out_dir", help, directory, required=True)
    yield from (option for option in create_declared_options(spec) if option.name != "spacing")
    if spec.supports_shared_fit:
        yield create_option(
            "--shared",
            "Estimate the classes once from all inputs, so that a label means the same in each. "
            "This fit is saved in the output directory.",
        )
        help = "Apply the fit in this file, as saved by --shared, instead of estimating classes."
        yield create_option("--fit", help, click.Path(True, dir_okay=False))
    elif names := getattr(spec.options_type, "shared_names", None):
        flags = " and ".join(f"--{name}" for name in names)
        yield create_option("--shared", f"Estimate {flags} once, from a sample of the inputs.")
    if spec.label_kind is LabelKind.CLASSES:
        yield create_option(
            "--dark",
            "Number the classes from the brightest, so that the darker of two is white, as --mask "
            "expects.",
        )
    if spec.label_kind is LabelKind.BILEVEL:
        yield create_option(
            "--format",
            "Write 1-bit PNG, or TIFF or PDF with CCITT Group 4 compression. The default is png "
            "for one page and tiff for several.",
            click.Choice(["png", "tiff", "pdf"]),
        )
    yield from create_input_options(spec)
    help = "Also replace outputs that were edited, or that another input or command made."
    yield create_option("--overwrite", help)
    yield create_option("--overlay", "Also write NAME.overlay.png, with the labels over the image.")
    yield create_option("--outlines", "Also write the labels as polygons to NAME.outlines.geojson.")
    yield create_option("--sheet", "Also write contact-sheet.png, with a thumbnail of each input.")
    yield create_option("--json as_json", "Print a line of JSON for each input.")
    yield create_option("--scheduler", "Run on the Dask cluster at this address.", str, "ADDRESS")
