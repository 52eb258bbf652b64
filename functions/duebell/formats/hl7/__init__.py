"""Reads HL7 v2."""
