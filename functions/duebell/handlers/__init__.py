"""The entry points of the Lambda functions. `domain.limits.FUNCTIONS` lists them."""
