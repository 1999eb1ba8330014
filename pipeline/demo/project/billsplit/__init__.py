"""Split restaurant bills. Amounts are whole cents."""
