"""A student's notebook, and the gradebook that comes of it."""

import csv

import nbformat
from nbformat.v4 import new_code_cell

from tools import scheme


def handed_in(variant, path, name="", solved=True, code="", change=lambda source: source):
    part = "instructor/4-fact-solutions.ipynb" if solved else "student/4-fact.ipynb"
    notebook = nbformat.read(variant / part, 4)
    notebook.metadata.kernelspec.name = "my-own-environment"
    for cell in notebook.cells:
        cell.source = change(cell.source.replace(scheme.NO_NAME, name))
    notebook.cells.insert(-5, new_code_cell(code))
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, path)
    return path


def gradebook(out):
    with (out / "grades.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["file"]: row for row in csv.DictReader(file)}
