"""One file for each kind of table, and what they share. `kinds` is the way in."""
