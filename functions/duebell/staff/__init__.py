"""The web app for receptionists and managers."""
