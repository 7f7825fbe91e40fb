"""Stanchion's benchmarks. Run them with `scripts/bench`; docs/performance.md gives the method."""
