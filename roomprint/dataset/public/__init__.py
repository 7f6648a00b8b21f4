"""Public data sets, fetched and turned into surveys."""
