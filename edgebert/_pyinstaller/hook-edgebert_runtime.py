from importlib.util import find_spec

from PyInstaller.utils.hooks import collect_data_files, collect_dynamic_libs

# ONNX Runtime's plugins are imported by name, where PyInstaller cannot see it.
hiddenimports = [name for name in ("onnxruntime_ep_webgpu", "onnxruntime_qnn") if find_spec(name)]
# Windows loads the NPU's libraries only with their signatures, the .cat files beside them.
datas = [file for plugin in hiddenimports for file in collect_data_files(plugin)]
# These libraries are opened by file name. PyInstaller knows ONNX Runtime itself.
binaries = [
    library
    for package in (*hiddenimports, "edgebert_runtime", "openvino")
    if find_spec(package)
    for library in collect_dynamic_libs(package, search_patterns=["*.dll", "*.dylib", "*.so*"])
]
# Only the command line reads workbooks. hook-edgebert.py adds the readers where an app needs them.
excludedimports = ["openpyxl", "edgebert_runtime.tokenizer.readers"]
