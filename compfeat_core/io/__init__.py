"""Files that users give and get: tables, and the guard of every output."""
