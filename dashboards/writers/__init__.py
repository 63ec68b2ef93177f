"""One file for each format that a table is written in. `render` is the way in."""
