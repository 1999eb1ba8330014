"""The one evaluator: it runs a test symbolically and notes what the test demands."""
