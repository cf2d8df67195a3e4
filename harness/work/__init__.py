"""What can be run. A kind of work says what its items are, how to do one, and how to check its record."""
