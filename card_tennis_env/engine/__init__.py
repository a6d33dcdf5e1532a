"""The compiled engine, which steps many matches at once."""
