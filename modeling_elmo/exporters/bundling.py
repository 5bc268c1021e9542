"""Write a module, with just the definitions that it needs from the rest of the package, as one file."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from importlib.util import find_spec, resolve_name
from pathlib import Path

_ORIGIN = "# Written by `elmo export` from the code of modeling-elmo. Each part names the module that it comes from."


class _Module:
    """A module's statements, by the names that they define."""

    def __init__(self, name: str) -> None:
        spec = find_spec(name)
        assert spec is not None
        source = Path(str(spec.origin)).read_text("utf-8")
        self.name = name
        self.package = spec.parent
        self.lines = source.splitlines()
        self.tree = ast.parse(source)
        self.statements = {name: statement for statement in self.tree.body for name in _defined_by(statement)}
        self.wanted: set[ast.stmt] = set()

    def source_of(self, statement: ast.ImportFrom) -> str:
        return resolve_name("." * statement.level + (statement.module or ""), self.package)

    def text(self) -> str:
        """The wanted statements, each with the comment and the blank lines above it."""
        kept = []
        end = 0
        for statement in self.tree.body:
            start = end
            end = statement.end_lineno or 0
            if statement in self.wanted:
                kept += self.lines[start:end]
        return f"# {'-' * 8} {self.name}\n\n" + "\n".join(kept).strip("\n")


def bundle(name: str) -> str:
    """The source of a file that defines all that this module does, and imports nothing from its package."""
    modules: dict[str, _Module] = {}
    order: list[_Module] = []  # each module after those that it needs
    imports: defaultdict[str, set[str]] = defaultdict(set)  # the names taken from each outside module
    owners: dict[str, str] = {}

    def include(module: _Module, defined: str) -> None:
        statement = module.statements[defined]
        if isinstance(statement, ast.ImportFrom) and statement.level:
            source = module.source_of(statement)
            include(modules.get(source) or modules.setdefault(source, _Module(source)), defined)
        elif isinstance(statement, ast.Import | ast.ImportFrom):
            (alias,) = (alias for alias in statement.names if defined in (alias.asname, alias.name))
            imports[getattr(statement, "module", None) or ""].add(ast.unparse(alias))
        elif statement not in module.wanted:
            module.wanted.add(statement)
            for own in _defined_by(statement):
                assert owners.setdefault(own, module.name) == module.name, f"two modules define {own}"
            for used in (node.id for node in ast.walk(statement) if isinstance(node, ast.Name)):
                if used in module.statements:
                    include(module, used)

    def arrange(module: _Module) -> None:
        for statement in module.tree.body:
            if isinstance(statement, ast.ImportFrom) and statement.level:
                source = module.source_of(statement)
                if source in modules and modules[source] not in order:
                    arrange(modules[source])
        order.append(module)

    main = _Module(name)
    for defined in main.statements:
        include(main, defined)
    arrange(main)
    lines = [f"import {module}" for module in sorted(imports.pop("", ()))]
    lines += [f"from {module} import {', '.join(sorted(names))}" for module, names in sorted(imports.items())]
    head = f'"""{ast.get_docstring(main.tree, clean=False)}"""\n\n{_ORIGIN}\n\n' + "\n".join(lines)
    return "\n\n\n".join([head, *(module.text() for module in order if module.wanted)]) + "\n"


def _defined_by(statement: ast.stmt) -> Iterator[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        yield statement.name
    elif isinstance(statement, ast.Import | ast.ImportFrom):
        yield from (alias.asname or alias.name for alias in statement.names)
    elif isinstance(statement, ast.Assign | ast.AnnAssign):
        names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
        yield from (name.id for name in names if isinstance(name.ctx, ast.Store))
