"""The tables and the queries on them. No source row, nor a count of them, is ever written here."""
