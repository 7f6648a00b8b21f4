"""Benchmark runs, paper reproductions and the report."""
