"""Our own CPU engine: the C kernels of runtime/native, driven from here."""
