from PyInstaller.depend.bytecode import search_recursively
from PyInstaller.utils.hooks import collect_submodules

_READERS = "edgebert_runtime.tokenizer.readers"

# The public names load on first use, where PyInstaller cannot see them.
hiddenimports = collect_submodules("edgebert_runtime", lambda name: not name.startswith(_READERS))
# An app runs models. Making them would bring onnx and torch into its installer.
excludedimports = ["edgebert_converters"]


def hook(api):
    """Only an app that names `Tokenizer` can ask it to read a checkpoint's files."""
    for module in api.module_graph.get_code_using("edgebert").values():
        if any(search_recursively(lambda code: "Tokenizer" in code.co_names, module).values()):
            api.add_imports(*collect_submodules(_READERS))
            return
