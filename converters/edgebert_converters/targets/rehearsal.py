from edgebert_converters.graphs.cpu_backend import CpuBackend

Rehearsal = CpuBackend
