"""Appointments and series: what is true of them, and what their patients know."""
