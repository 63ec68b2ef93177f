"""From stored rows to labelled entries, their scores and their statistics."""
