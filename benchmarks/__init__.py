"""Speed and scale, each as a ratio taken side by side. See docs/reference/benchmarks.md."""
