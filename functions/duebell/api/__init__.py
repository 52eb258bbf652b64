"""The HTTP fronts: the signed API, and the FHIR webhook."""
