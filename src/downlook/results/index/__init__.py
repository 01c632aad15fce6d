"""The page and the events table that cover all the results in a folder."""
