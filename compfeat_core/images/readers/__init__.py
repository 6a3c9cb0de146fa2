"""One reader for each kind of file: pictures, PDFs, films, archives and arrays. `dispatch` chooses among them."""
