"""The command line, the local cloud and the simulator; never in a Lambda bundle."""
