"""The real runtime on a virtual clock, with scripted actions: explain, test and drill."""
