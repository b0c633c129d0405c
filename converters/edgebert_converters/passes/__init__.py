"""Steps from one network to another: calibration, smoothing, rounding, trimming, pruning."""
