"""Files in and out. The API, the CLI and the lab share one reader; `writers` has the ways out."""

from querist.formats.fields import ReadFile
from querist.formats.options import ReadOptions
from querist.formats.reader import read_bytes, read_file, read_frame

__all__ = ["ReadFile", "ReadOptions", "read_bytes", "read_file", "read_frame"]
