from importlib.util import find_spec

from PyInstaller.utils.hooks import collect_dynamic_libs

# The engines open their plugins by file name. PyInstaller knows ONNX Runtime itself.
binaries = [
    library
    for package in ("onnxruntime_ep_webgpu", "onnxruntime_qnn", "openvino")
    if find_spec(package)
    for library in collect_dynamic_libs(package, search_patterns=["*.dll", "*.dylib", "*.so*"])
]
excludedimports = ["openpyxl"]  # only the command line reads workbooks
