"""Turns a file into plain JSON records. Whether they make sense is for the services to say."""

from duebell.files.export import csv_text
from duebell.files.fhir import fhir_rows
from duebell.files.read import read_rows
from duebell.files.row import FileFault, Row

__all__ = ["FileFault", "Row", "csv_text", "fhir_rows", "read_rows"]
