"""The machine: git, trees, throwaway copies, the sandbox and running tests."""
