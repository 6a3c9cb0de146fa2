"""From learned entries to an alphabet with names, and to the text that it reads."""
