"""Name, merge, split and reject letters. `edits.name_letters` is where a letter gets its name."""
