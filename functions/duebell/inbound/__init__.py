"""What providers and patients tell us. It may come early, late, twice or out of order."""
