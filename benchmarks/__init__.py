"""Speed and scale, each as a ratio taken side by side. See docs/benchmarks.md."""
