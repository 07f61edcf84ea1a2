"""`autobalance spaces`"""

from typing import Annotated

import typer

from autobalance.spaces.presets import preset_names, preset_text


def spaces(
    name: Annotated[str | None, typer.Argument(help="Print this preset, to copy and edit.")] = None,
) -> None:
    """List the preset search spaces, or print one."""
    if name is not None:
        print(preset_text(name), end="")
        return
    for preset in preset_names():
        first_line = preset_text(preset).splitlines()[0]
        print(f"{preset:10}{first_line.removeprefix('# ')}")
