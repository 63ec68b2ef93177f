"""Which figures a study has, and how each is drawn."""
