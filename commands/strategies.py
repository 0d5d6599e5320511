def strategies() -> None:
    """List the strategies and their settings."""
    import inspect

    from parkfed.config.recipe import StrategyConfig
    from parkfed.progress import print_line
    from parkfed.strategies.registry import find_class, known_strategies

    for name in known_strategies():
        found = find_class(name)
        default = " (the default)" if name == StrategyConfig().name else ""
        print_line(f"{name}{default}\n    {(inspect.getdoc(found) or '').partition(chr(10))[0]}")
        for key, field in getattr(found, "model_fields", {}).items():
            value = list(field.default) if isinstance(field.default, tuple) else field.default
            print_line(f"    strategy.{key}={value}  {field.description or ''}")
    print_line("\nAlso module:Class or file.py:Class, for your own or for one of Flower's.")
