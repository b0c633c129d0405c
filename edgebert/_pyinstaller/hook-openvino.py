# Its model converter, which edgebert never loads, imports every framework that is installed.
excludedimports = ["openvino.tools.ovc"]
