"""The typed records that pass between the rooms, and what follows from them alone."""
