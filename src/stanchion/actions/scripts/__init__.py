"""Shell and Python scripts, on the host or in a container."""
