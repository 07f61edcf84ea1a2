"""What the search tries next, and how long it may go on."""
