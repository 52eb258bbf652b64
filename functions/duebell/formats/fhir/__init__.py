"""Reads FHIR R4."""
