"""`planlock scoreboard`: how well each set-up does on tasks with checks that it never sees."""
