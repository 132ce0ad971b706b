import os

# The matrices are small, so more threads only spin. This must be set before NumPy loads.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from calibration.command import main

raise SystemExit(main())
