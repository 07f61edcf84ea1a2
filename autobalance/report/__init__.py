"""The HTML reports, their plots, and the wording that the terminal shares with them."""
