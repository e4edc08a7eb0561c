"""Lists the public names and flags, one promise a line. Run it to rewrite the snapshot."""

import ast
import dataclasses
import inspect
import re
import types
from pathlib import Path

import click

import hushgate
from hushgate import _options
from hushgate._cli.main import hushgate as command_line

SNAPSHOT = Path(__file__).parent / "samples/interface.txt"
# Their constructors are internal.
_MADE_BY_US = {
    f"hushgate.{name}"
    for name in ("Circuit", "Listener", "RunningCircuit", "SecretArray", "Session", "nn.Model")
}
_OURS = Path(hushgate.__file__).parent


def lines():
    options = (f"option {name}" for name in sorted(_options.NAMES))
    return [*_of_module("hushgate", hushgate), *options, *_of_command("$ hushgate", command_line)]


def _of_module(path, module):
    for name in sorted(module.__all__):
        if f"{path}.{name}" == "hushgate.nn.train":
            continue
        yield from _of_value(f"{path}.{name}", getattr(module, name))
    if path == "hushgate.nn":
        yield from _of_training()


def _of_value(path, value):
    if isinstance(value, types.ModuleType):
        yield from _of_module(path, value)
    elif inspect.isclass(value):
        is_made_by_us = issubclass(value, BaseException) or path in _MADE_BY_US
        yield path + ("" if is_made_by_us else _signature(value))
        for name in sorted(_members(value)):
            member = inspect.getattr_static(value, name, None)
            is_method = inspect.isroutine(member)
            yield f"{path}.{name}" + (_signature(getattr(value, name)) if is_method else "")
    else:
        yield path + (_signature(value) if callable(value) else "")


def _members(kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("hushgate")]
    names = {name for base in ours for name in [*vars(base), *inspect.get_annotations(base)]}
    if inspect.isfunction(kind.__init__) and not dataclasses.is_dataclass(kind):
        names.update(re.findall(r"\bself\.(\w+)", inspect.getsource(kind.__init__)))
    return {name for name in names if not name.startswith("_")}


def _signature(function):
    """Names, kinds and plain defaults. Annotations are no promise, and differ among Pythons."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return ""
    bare = [
        one.replace(annotation=one.empty, default=_default(one.default))
        for one in parameters
        if one.name != "self" and not one.name.startswith("_")
    ]
    return str(inspect.Signature(bare)).replace("Ellipsis", "...")


def _default(value):
    is_plain = value is None or isinstance(value, bool | int | float | str | tuple)
    return value if is_plain or value is inspect.Parameter.empty else ...


def _of_training():
    """Read from the source, because it imports PyTorch."""
    nodes = {
        node.name: node
        for source in sorted((_OURS / "nn/train").glob("*.py"))
        for node in ast.parse(source.read_text()).body
        if isinstance(node, ast.FunctionDef | ast.ClassDef)
    }
    body = ast.parse((_OURS / "nn/train/__init__.py").read_text()).body
    [names] = [node.value for node in body if ast.unparse(node).startswith("__all__")]
    for name in sorted(ast.literal_eval(names)):
        yield from _of_node("hushgate.nn.train", nodes[name])


def _of_node(path, node):
    if isinstance(node, ast.AnnAssign) and node.target.id != "_":
        yield f"{path}.{node.target.id}"
    elif isinstance(node, ast.ClassDef):
        yield f"{path}.{node.name}"
        for member in node.body:
            yield from _of_node(f"{path}.{node.name}", member)
    elif isinstance(node, ast.FunctionDef) and (node.name == "__init__" or node.name[0] != "_"):
        for argument in ast.walk(node.args):
            if isinstance(argument, ast.arg):
                argument.annotation = None
        arguments = ast.unparse(node.args).removeprefix("self").removeprefix(", ")
        yield f"{path}.{node.name}({arguments})".replace(".__init__", "")


def _of_command(path, command):
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from _of_command(f"{path} {name}", command.get_command(context, name))
        return
    words, flags = [], []
    for one in command.params:
        choices = "|".join(map(str, getattr(one.type, "choices", ())))
        if isinstance(one, click.Argument):
            word = (choices or one.name.upper()) + "..." * (one.nargs == -1)
            words.append(word if one.required else f"[{word}]")
        else:
            value = "" if one.is_flag else "=" + (choices or "_") + "..." * one.multiple
            flags.append(",".join([*one.opts, *one.secondary_opts]) + value)
    yield " ".join([path, *words])
    yield from (f"{path} {flag}" for flag in sorted(flags))


if __name__ == "__main__":
    SNAPSHOT.write_text("\n".join(lines()) + "\n")
