"""Reads CSV, TSV and XLSX."""
