from PyInstaller.utils.hooks import collect_submodules

# The public names load on first use, where PyInstaller cannot see them.
hiddenimports = collect_submodules("edgebert_runtime")
# An app runs models. Making them would bring onnx and torch into its installer.
excludedimports = ["edgebert_converters"]
