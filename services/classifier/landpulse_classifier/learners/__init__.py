"""Kernel machines, boosted trees, and their tuning and calibration."""
