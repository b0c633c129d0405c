"""A classifier's head from labelled rows, on a frozen embedder, with numpy alone."""
