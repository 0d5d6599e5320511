from pathlib import Path
from typing import Annotated

from typer import Option

from parkfed.commands.options import Data, RecipeName, Settings, new_folder


def compare(
    recipe: RecipeName = None,
    data: Data = None,
    strategies: Annotated[
        str,
        Option(
            metavar="A,B,C", help="Names, or 'all'. Settings go in brackets: blend[amount=0.2]."
        ),
    ] = "local,fedavg,finetune",
    seeds: Annotated[int, Option(metavar="N", min=1, help="Runs of each strategy.")] = 3,
    newcomer_seeds: Annotated[
        int, Option(metavar="N", min=0, help="Seeds on which each camera in turn joins late.")
    ] = 1,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The folder to write. Give it again to resume.")
    ] = None,
    settings: Settings = None,
) -> None:
    """Compare strategies at equal oracle calls and equal training steps."""
    from parkfed.config.loading import load_recipe
    from parkfed.progress import console, print_result

    loaded = load_recipe(recipe, data=data, settings=settings or ())
    out = out or new_folder("comparison")
    console.print(f"Comparison: {out}", soft_wrap=True)

    from parkfed.simulations.comparison.compare import compare
    from parkfed.simulations.comparison.tables import comparison_tables
    from parkfed.simulations.comparison.variants import split_variants

    variants = split_variants(strategies)
    comparison = compare(loaded, variants, seeds, out, newcomer_seeds=newcomer_seeds)
    print_result(*comparison_tables(comparison))
    console.print(f"Report: {out / 'report.html'}", soft_wrap=True)
