"""The real features, unchanged, in virtual time on a model of AWS. One seed decides a run."""
