"""The features beyond ingest and search, through each interface, at two sizes."""
