"""What to run next, from the study and the store. Nothing here knows of Ray."""
