"""Each language's conventions: which functions are tests, what runs before them, and where imports lead."""
