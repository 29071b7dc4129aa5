"""One self-contained page of nested entities."""

from graphner.view.page import page

__all__ = ["page"]
