"""One thin file per Lambda."""
