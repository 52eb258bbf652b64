class LocalCloudError(Exception):
    """The local cloud could not start. Its text is ready to show."""
