"""Model file and text in, answers out."""

import sys

from edgebert_runtime.renamed import MovedModules

sys.meta_path.append(MovedModules())
