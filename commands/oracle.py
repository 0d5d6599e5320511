from typing import Annotated

from typer import Option

from commands.options import RecipeName, Settings


def oracle(
    recipe: RecipeName = None,
    host: Annotated[
        str, Option(help="The address to listen on. There is no TLS or login: trust its network.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")] = 50051,
    settings: Settings = None,
) -> None:
    """Serve a recipe's teacher over gRPC, until interrupted."""
    import threading

    from orchestrator.oracle.server import OracleService, serve
    from parkfed.progress import console
    from parkfed.recipes import load_recipe

    loaded = load_recipe(recipe or "folders", settings=settings or ())
    service = OracleService(loaded.oracle, loaded.classes)
    service.load()
    with serve(service, host, port) as address:
        console.print(f"The oracle is listening on {address}")
        threading.Event().wait()
