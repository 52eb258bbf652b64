"""The dashboard's custom widgets."""
