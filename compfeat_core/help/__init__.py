"""Help that ships with the program: a page for each stage, a few others, and a glossary. All are Markdown."""
