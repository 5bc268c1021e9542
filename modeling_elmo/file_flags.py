"""For a flag that takes one file. argparse would let a second one replace the first in silence."""

from argparse import Action, ArgumentError, ArgumentParser, Namespace
from typing import Any


class OneFile(Action):
    def __call__(self, parser: ArgumentParser, namespace: Namespace, value: Any, flag: str | None = None) -> None:
        earlier = getattr(namespace, self.dest, None)
        if earlier is not None and earlier is not self.default and earlier != value:
            raise ArgumentError(self, f"takes one file, but is given both {earlier} and {value}")
        setattr(namespace, self.dest, value)
