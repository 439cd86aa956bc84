from typing import NamedTuple


class ModelKey(NamedTuple):
    """Each class of a multiclass model is monitored as a two-class model of its own."""

    name: str
    # Empty for a two-class model.
    class_name: str = ""

    @property
    def title(self) -> str:
        return f"{self.name}, class {self.class_name}" if self.class_name else self.name
