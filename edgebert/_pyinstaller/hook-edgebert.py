from PyInstaller.utils.hooks import collect_submodules

# The public names load on first use, where PyInstaller cannot see them.
hiddenimports = collect_submodules("edgebert_runtime", lambda name: ".benchmark" not in name)
# An app runs models. Making them would bring onnx and torch into its installer.
excludedimports = ["edgebert_converters"]
