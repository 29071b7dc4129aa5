"""Reading and writing corpora, with one module for each format."""

from graphner.corpus.reading import files_of, read, stream
from graphner.corpus.writing import write

__all__ = ["files_of", "read", "stream", "write"]
