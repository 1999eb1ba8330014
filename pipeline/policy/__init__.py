"""Which repository may go to which vendor, and what is withheld."""
