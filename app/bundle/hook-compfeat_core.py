"""Tells PyInstaller what it cannot see from the imports."""

from PyInstaller.utils.hooks import collect_data_files, collect_submodules

hiddenimports = [
    *collect_submodules("compfeat_core"),  # the stages are loaded by name
    *collect_submodules("imagecodecs"),  # and so are its codecs, and Matplotlib's file formats
    *(f"matplotlib.backends.backend_{name}" for name in ("agg", "pdf", "svg")),
]
datas = [each for name in ("compfeat_core", "compfeat_resources", "chardet") for each in collect_data_files(name)]
module_collection_mode = {"compfeat_core": "py"}  # compiled kernels are cached under a digest of their source
