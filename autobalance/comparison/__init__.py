"""Whether resampling helped, which sampler is best, and with which settings."""

# A pickled comparison names its class by this path.
from autobalance.comparison.tables import Comparison as Comparison
