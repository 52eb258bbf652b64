"""The HTTP fronts: the signed API, the FHIR webhook, and the hooks for providers and links."""
