"""Write docs/reference/ from the docstrings and the commands' help. `make docs` runs this."""

import enum
import inspect
import re
import typing
from collections import defaultdict
from pathlib import Path

import griffe
import typer.main

import latentree as lt
from latentree.cli import app

FOLDER = Path(__file__).parent / "reference"
NOTE = "<!-- `make docs` writes this page. Edit the source, not this file. -->"

PLOTS = "tree classes residuals sizes profiles information assignment links outcomes covariates"
PLOTS += " groups predictor means column pouch"
# The public names in reading order, each with its public members. A structure's are its result's.
NAMES = {
    "read_table": "",
    "find_pictures": "",
    "codebook": "",
    "LatentTree": "fit predict predict_proba transform score_samples score sample summary save "
    "export rename query impute short_form",
    "LatentClasses": "choose predict predict_proba",
    "LatentForest": "",
    "load": "",
    "compare_classes": "",
    "Analysis": "fit classes residuals sizes profiles means information assignment links support "
    "topics outcomes covariates groups predictors predicted_sizes invariance banner write_report "
    "save_figures " + " ".join(f"plot_{name}" for name in PLOTS.split()),
    "ShortForm": "next_question classify assign save",
    "Interview": "open ask tell skip undo redo revise retract insist relabel change move split "
    "merge name drop_name result predict answers questions contradictions settled structure",
    "Themes": "themes confidence model bic_cost table",
    "Segmentation": "labels confidence latents columns clusters predict table telling model",
    "Clustering": "labels confidence clusters members names_aside predict table",
    "Classification": "classes labels confidence predict predict_proba table",
    "Tagging": "tags labels confidence predict predict_proba table",
    "Hierarchy": "linkage confidence table",
    "Embedding": "coordinates confidence table",
    "Structure": "update votes result check_atom check_answer check_together key atoms draw "
    "questions extended propose settled rebuild changed dump restore",
    "Result": "answers doubts anchor",
    "InputError": "",
    "Notice": "",
}


def signature(name, function):
    """Without `self` and the annotations, which the docstring gives in words."""
    parameters = [
        own.replace(annotation=own.empty)
        for own in inspect.signature(function).parameters.values()
        if own.name != "self"
    ]
    return f"{name}{inspect.Signature(parameters)}"


def markdown(docstring):
    """A docstring in NumPy's style."""
    for section in griffe.Docstring(docstring).parse("numpy", warnings=False):
        if section.kind is griffe.DocstringSectionKind.text:
            yield section.value
            continue
        yield f"*{section.kind.value.capitalize()}*"
        yield "\n".join(items(section.value))


def items(entries):
    """griffe repeats a description for each of the names that share it."""
    names = defaultdict(list)
    for entry in entries:
        names[str(entry.annotation or ""), entry.description.strip()].append(entry.name)
    for (kind, description), own in names.items():
        label = ", ".join(f"`{name}`" for name in own if name)
        head = f"{label} ({kind})" if label and kind else label or kind
        text = ("\n" if description.startswith("- ") else " ") + description
        yield f"- {head}:{text}".replace("\n", "\n    ").rstrip(": ")


def members(owner, names, prefix):
    for name in names.split():
        member = getattr(owner, name, None)
        if re.search(rf"^(\w+, )*{name}\b[\w, ]*( :|$)", inspect.getdoc(owner), re.M):
            continue  # among the class's attributes
        if member is None or not inspect.getdoc(member):
            raise LookupError(f"{owner.__name__}.{name} needs a docstring.")
        yield f"**`{signature(prefix + name, member) if callable(member) else prefix + name}`**"
        yield from markdown(inspect.getdoc(member))


def python_page():
    yield "# Python"
    yield "These are all the public names, after `import latentree as lt`."
    for name, own in NAMES.items():
        public = getattr(lt, name)
        yield f"## {name}"
        if inspect.isfunction(public) or "__init__" in vars(public):
            yield f"```python\n{signature(f'lt.{name}', public)}\n```"
        yield from markdown(inspect.getdoc(public))
        if lt.Structure in getattr(public, "__mro__", ())[1:]:
            result = typing.get_type_hints(public.result)["return"]
            yield f"### The result of {name}"
            yield from markdown(inspect.getdoc(result))
            yield from members(result, own, "result.")
        else:
            yield from members(public, own, f"{name}.")


def choices(annotation):
    if isinstance(annotation, enum.EnumType):
        return list(annotation)
    return [choice for part in typing.get_args(annotation) for choice in choices(part)]


def spelling(command, option):
    annotation = inspect.signature(command.callback).parameters[option.name].annotation
    return f"{option.opts[0]} {option.metavar or '|'.join(choices(annotation))}".strip()


def meaning(option):
    text = re.sub(r"\[default: (.*)\]", r"Default: \1.", option.help)
    return (
        text if option.default is None or option.is_flag else f"{text} Default: {option.default}."
    )


def commands_page():
    yield "# Commands"
    yield "`latentree COMMAND --help` prints the same, and `latentree --version` the version."
    flags = defaultdict(list)
    for name, command in typer.main.get_command(app).commands.items():
        arguments = [own for own in command.params if own.param_type_name == "argument"]
        options = [own for own in command.params if own not in arguments]
        yield f"## {name}"
        usage = ["latentree", name, *(own.metavar for own in arguments)]
        usage += [spelling(command, own) for own in options if own.required]
        yield f"```text\n{' '.join(usage)}\n```"
        yield inspect.cleandoc(command.help)
        yield "\n".join(f"- `{own.metavar}`: {own.help}" for own in arguments)
        for option in options:
            flags[spelling(command, option), meaning(option)].append(name)
    yield "## Flags"
    yield "\n".join(
        f"- `{flag}` ({', '.join(names)}): {text}" for (flag, text), names in sorted(flags.items())
    )


def pages():
    made = {"python.md": python_page(), "commands.md": commands_page()}
    return {FOLDER / name: "\n\n".join([NOTE, *blocks]) + "\n" for name, blocks in made.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
