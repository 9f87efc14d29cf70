"""The parts of time_kernels.py."""
