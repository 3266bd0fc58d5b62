"""Follows a remedy, as a user of the Python package would."""


def apply_flags(options, flags):
    """`options`, with what the command's `flags` say in place of their own."""
    options = dict(options)
    for flag in flags:
        if flag == "--inference":
            options["inference"] = True
            continue
        kind, name, value = flag.split("=")
        keyword = {"--input-shape": "input_shapes", "--bind": "bind"}[kind]
        options[keyword] = {**options.get(keyword, {}), name: value}
    return options
