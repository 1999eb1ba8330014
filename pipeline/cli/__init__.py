"""The command line: a thin file per command."""

import gc

# Imports and scans make many small objects and few cycles, so the usual collections only cost time.
gc.set_threshold(200_000, 5, 5)
