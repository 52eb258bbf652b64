"""Patients: how they are reached, and what they have refused."""
