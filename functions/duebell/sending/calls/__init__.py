"""What only an automated call needs: a time to ring, a free line, and somebody to talk to."""
