"""The user's own code: reading it, importing it, calling it and hearing its numbers."""
