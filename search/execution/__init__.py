"""One run in a process of its own: starting it, following it and recording what it used."""
